//! Cuts an answer into lines of JSON, each quick to parse.
//!
//! A report may list thousands of packages, and one `JSON.parse` of them all would hold up the
//! event loop. The first line is the answer with its report's lists emptied. Each further line is
//! `[key, items]`: more items for the list under that key.

use std::mem;

use serde_json::{Value, json};

/// About 30 kB of packages.
const ITEMS_PER_LINE: usize = 128;

pub(crate) fn encode(mut answer: Value) -> Vec<u8> {
    let mut rest = String::new();
    let report = answer.get_mut("report").and_then(Value::as_object_mut);
    for (key, value) in report.into_iter().flatten() {
        let items = value.as_array_mut().map(mem::take).unwrap_or_default();
        for chunk in items.chunks(ITEMS_PER_LINE) {
            rest += &format!("{}\n", json!([key, chunk]));
        }
    }
    format!("{answer}\n{rest}").into_bytes()
}
