//! Reads any text as a user's catalogue.

#![no_main]

use serde_json::Value;
use treeseal::catalogue::{Catalogue, MAX_BYTES, parse};
use treeseal::{Declaration, Request};
use treeseal_fuzz::{as_saved_on_windows, assert_only_names, assert_printable};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let entries = match parse(text) {
        Ok(entries) => entries,
        Err(error) => return assert_printable(&error),
    };
    for entry in &entries {
        assert_only_names(entry.declaration().package_name.as_str());
        entry.commands().for_each(assert_only_names);
        assert!(entry.commands().all(|name| !name.contains('/')));
    }

    if let Ok(mut json @ Value::Array(_)) = serde_json::from_str(text) {
        let saved = as_saved_on_windows(&format!("// ours\n{json:#}"));
        assert!(saved.len() > MAX_BYTES || parse(&saved).unwrap() == entries);
        if let Some(Value::Object(entry)) = json.get_mut(0) {
            entry.insert("extra".into(), true.into());
            assert!(parse(&json.to_string()).unwrap_err().to_string().contains("`extra`"));
        }
    }

    let mut request = Request::new("a", [("", ""); 0], "/");
    request.entries = entries;
    let catalogue = Catalogue::of(&request);
    for (name, built_in) in Declaration::known() {
        assert!(catalogue.commands().contains(name.as_str()), "{name} was lost");
        assert!(catalogue.of_package(built_in.package_name.as_str()).any(|it| it.declaration() == built_in));
    }
});
