//! Cuts an answer into lines of JSON, each quick to parse.
//!
//! A report may list thousands of packages or changed files, and one `JSON.parse` of them all would
//! hold up the event loop. The first line is the answer with its lists emptied. Each further line is
//! `[path, items]`: more items for the list at that path, with their own lists emptied in turn.

use std::collections::VecDeque;
use std::mem;

use serde_json::{Value, json};

/// About 30 kB of packages.
const ITEMS_PER_LINE: usize = 128;

/// The keys and indices that lead from the answer to a value.
type Path = Vec<Value>;

pub(crate) fn encode(mut answer: Value) -> Vec<u8> {
    let mut lists = VecDeque::new();
    take_lists(&mut answer, &mut Path::new(), &mut lists);
    let mut lines = format!("{answer}\n");
    while let Some((mut path, mut items)) = lists.pop_front() {
        for (index, item) in items.iter_mut().enumerate() {
            path.push(index.into());
            take_lists(item, &mut path, &mut lists);
            path.pop();
        }
        for chunk in items.chunks(ITEMS_PER_LINE) {
            lines += &format!("{}\n", json!([path, chunk]));
        }
    }
    lines.into_bytes()
}

/// Moves the items of a value's outermost lists to the back of `lists`.
fn take_lists(value: &mut Value, path: &mut Path, lists: &mut VecDeque<(Path, Vec<Value>)>) {
    match value {
        Value::Array(items) => lists.push_back((path.clone(), mem::take(items))),
        Value::Object(fields) => {
            for (key, field) in fields {
                path.push(key.as_str().into());
                take_lists(field, path, lists);
                path.pop();
            }
        }
        _ => {}
    }
}
