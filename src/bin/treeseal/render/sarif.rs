//! Findings as a SARIF 2.1.0 log.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use treeseal::text::printable;
use treeseal::{Code, Finding};

/// What a URI's path cannot hold as it is.
pub const PATH_ESCAPES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn log(findings: &[&Finding]) -> Value {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "treeseal",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Code::ALL.iter().map(|code| rule(*code)).collect::<Value>(),
            }},
            "results": findings.iter().map(|finding| result(finding)).collect::<Value>(),
        }],
    })
}

fn rule(code: Code) -> Value {
    let rule = code.rule();
    json!({
        "id": rule.code,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": rule.reason },
        "help": { "text": rule.remedy },
        "defaultConfiguration": { "level": "error" },
        "properties": { "tags": ["security"] },
    })
}

fn result(finding: &Finding) -> Value {
    let scheme = if finding.path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&finding.path, PATH_ESCAPES));
    // In a SARIF message, brackets make a link and braces a placeholder.
    let text = printable(&format!("{} {}. {}", finding.path, finding.message, finding.help));
    let text = text.replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}");
    json!({
        "ruleId": finding.code,
        "ruleIndex": Code::ALL.iter().position(|code| *code == finding.code),
        "level": "error",
        "message": { "text": text },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri } } }],
    })
}
