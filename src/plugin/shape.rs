//! What a JSON value should look like, as data, and every way in which a value differs from it.
//!
//! A derived `Deserialize` stops at the first fault; a plugin's author wants to see them all.

use serde_json::{Map, Value};

/// What stands for a function in an exported registration.
const FUNCTION: &str = "[function]";

pub(super) enum Shape {
    Any,
    Text,
    /// A string that is not blank.
    Name,
    Boolean,
    True,
    Number,
    Function,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// A list with at least one item.
    Several(&'static Shape),
    /// An object with keys of the author's choice.
    Table(&'static Shape),
    /// An object with these fields and no others.
    Closed(&'static [Field]),
    /// An object with these fields among others.
    Open(&'static [Field]),
}

pub(super) struct Field {
    name: &'static str,
    shape: Shape,
    required: bool,
}

pub(super) const fn required(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: true }
}

pub(super) const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false }
}

impl Shape {
    /// One sentence for each fault of `value`, naming the field by its path from `at`.
    pub(super) fn faults(&self, value: &Value, at: &str) -> Vec<String> {
        let mut faults = Vec::new();
        self.visit(value, at, &mut faults);
        faults
    }

    fn visit(&self, value: &Value, at: &str, faults: &mut Vec<String>) {
        match (self, value) {
            (Self::Any, _)
            | (Self::Boolean, Value::Bool(_))
            | (Self::True, Value::Bool(true))
            | (Self::Number, Value::Number(_)) => {}
            (Self::Function, _) if is_function(value) => {}
            (Self::Text, Value::String(_)) if !is_function(value) => {}
            (Self::Name, _) if name(value).is_some() => {}
            (Self::OneOf(known), Value::String(text)) if known.contains(&text.as_str()) => {}
            (Self::List(item), Value::Array(items)) => item.visit_each(items, at, faults),
            (Self::Several(item), Value::Array(items)) if !items.is_empty() => {
                item.visit_each(items, at, faults);
            }
            (Self::Table(item), Value::Object(object)) => {
                for (key, value) in object {
                    item.visit(value, &join(at, key), faults);
                }
            }
            (Self::Open(fields), Value::Object(object)) => {
                for field in *fields {
                    field.visit(object.get(field.name).filter(|value| !field.shape.skips(value)), at, faults);
                }
            }
            (Self::Closed(fields), Value::Object(object)) => {
                for field in *fields {
                    field.visit(object.get(field.name), at, faults);
                }
                faults.extend(unknown_fields(fields, object, at));
            }
            _ => faults.push(format!("{at} is {}; expected {}", found(value), self.expected())),
        }
    }

    /// The host reads `null` as an absent list or object, but as a malformed version.
    fn skips(&self, value: &Value) -> bool {
        value.is_null() && !matches!(self, Self::Text)
    }

    fn visit_each(&self, items: &[Value], at: &str, faults: &mut Vec<String>) {
        for (index, item) in items.iter().enumerate() {
            self.visit(item, &format!("{at}[{index}]"), faults);
        }
    }

    fn expected(&self) -> String {
        match self {
            Self::Any => "a value",
            Self::Text => "a string",
            Self::Name => "a string that is not blank",
            Self::Boolean => "true or false",
            Self::True => "true",
            Self::Number => "a number",
            Self::Function => "a function",
            Self::OneOf(known) => return format!("\"{}\"", known.join("\" or \"")),
            Self::List(_) => "a list",
            Self::Several(_) => "a list of one or more",
            Self::Table(_) | Self::Closed(_) | Self::Open(_) => "an object",
        }
        .to_owned()
    }
}

impl Field {
    fn visit(&self, value: Option<&Value>, parent: &str, faults: &mut Vec<String>) {
        let at = join(parent, self.name);
        match (value, &self.shape) {
            (Some(value), shape) => shape.visit(value, &at, faults),
            (None, _) if !self.required => {}
            // The author learns more from the innermost field that is missing.
            (None, Shape::Open(inner) | Shape::Closed(inner)) if inner.iter().any(|f| f.required) => {
                inner.iter().for_each(|field| field.visit(None, &at, faults));
            }
            (None, shape) => faults.push(format!("{at} is missing; expected {}", shape.expected())),
        }
    }
}

fn unknown_fields(fields: &[Field], object: &Map<String, Value>, at: &str) -> Vec<String> {
    let unknown = object.keys().filter(|key| fields.iter().all(|field| field.name != *key));
    unknown.map(|key| format!("{} is not a field that OpenClaw knows", join(at, key))).collect()
}

/// A [`Shape::Name`], trimmed as the host trims it.
pub(super) fn name(value: &Value) -> Option<&str> {
    let text = value.as_str().filter(|_| !is_function(value))?.trim();
    (!text.is_empty()).then_some(text)
}

/// The items of a list; none if it is anything else.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_function(value: &Value) -> bool {
    value == FUNCTION
}

fn found(value: &Value) -> String {
    match value {
        _ if is_function(value) => "a function".to_owned(),
        Value::Array(items) if items.is_empty() => "an empty list".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        scalar => scalar.to_string(),
    }
}

fn join(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}
