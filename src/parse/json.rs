//! JSON as JavaScript reads it, decoded only on demand.
//!
//! `JSON.parse` accepts text that Rust's types cannot hold: half a surrogate pair, a huge number, any
//! depth of nesting. Here none of those makes a document malformed or a field absent.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A value whose syntax has been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Json<'a>(&'a str);

/// An object's members in the order that they are written, with every repeat of a key.
#[derive(Debug, Default)]
pub(crate) struct Object<'a>(Vec<Member<'a>>);

#[derive(Debug)]
struct Member<'a> {
    /// It is borrowed exactly if it was written without an escape.
    key: Cow<'a, str>,
    value: Json<'a>,
}

impl<'a> Object<'a> {
    /// Fails with the syntax error, or if the text is some other value.
    pub(crate) fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let members = reader.deserialize_map(Members)?;
        reader.end().map(|()| Self(members))
    }

    /// The last value of a key. It takes a search, so use [`iter`](Self::iter) to read many.
    pub(crate) fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().rfind(|member| member.key == key).map(|member| member.value)
    }

    /// Every member. Of two with one key, the later is the one that counts.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|member| (&*member.key, member.value))
    }

    /// The values of a key where it is written without an escape, last first.
    pub(crate) fn spelled(&self, key: &str) -> impl Iterator<Item = Json<'a>> {
        let is_spelled = move |member: &&Member| matches!(member.key, Cow::Borrowed(text) if text == key);
        self.0.iter().rev().filter(is_spelled).map(|member| member.value)
    }
}

impl<'a> Json<'a> {
    /// The value as it is written.
    pub(crate) fn source(self) -> &'a str {
        self.0
    }

    /// A string, as Node hands it to the system: half a surrogate pair becomes U+FFFD.
    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(Cow::Borrowed(inner));
        }
        let text = serde_json::Deserializer::from_str(self.0).deserialize_bytes(Surrogates);
        Some(Cow::Owned(text.expect("the syntax was checked")))
    }

    /// A string, unless it holds half a surrogate pair.
    pub(crate) fn unicode(self) -> Option<String> {
        serde_json::from_str(self.0).ok()
    }

    pub(crate) fn object(self) -> Option<Object<'a>> {
        self.0.starts_with('{').then(|| Object::parse(self.0).expect("the syntax was checked"))
    }

    /// The items of an array.
    pub(crate) fn items(self) -> Option<Vec<Json<'a>>> {
        let items = || serde_json::from_str::<Vec<&RawValue>>(self.0).expect("the syntax was checked");
        self.0.starts_with('[').then(|| items().into_iter().map(|item| Json(item.get())).collect())
    }

    /// Whether JavaScript's `if` takes it for true.
    pub(crate) fn is_truthy(self) -> bool {
        !matches!(self.0, "null" | "false" | r#""""#) && self.0.parse() != Ok(0.0_f64)
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<Member<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'a>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let key = Json(key.get()).text().expect("a key is a string");
            members.push(Member { key, value: Json(value.get()) });
        }
        Ok(members)
    }
}

/// Reads a string as bytes, in which serde_json spells a lone surrogate as 0xED and two bytes more.
struct Surrogates;

impl Visitor<'_> for Surrogates {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<Error>(self, bytes: &[u8]) -> Result<String, Error> {
        let parts = bytes.utf8_chunks();
        Ok(parts.flat_map(|it| [it.valid(), if it.invalid() == [0xed] { "\u{fffd}" } else { "" }]).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_one_replacement_character() {
        for (source, text) in [
            (r#""\ud800/..""#, "\u{fffd}/.."),
            (r#""\udc00\ud800""#, "\u{fffd}\u{fffd}"),
            (r#""\ud800\n\ud800\u0041""#, "\u{fffd}\n\u{fffd}A"),
            (r#""\ud83d\ud83d\ude00\ud7ff""#, "\u{fffd}😀\u{d7ff}"),
        ] {
            assert_eq!((Json(source).text().unwrap().as_ref(), Json(source).unicode()), (text, None));
        }
    }

    #[test]
    fn a_key_is_known_by_its_meaning_and_by_its_spelling() {
        let object = Object::parse(r#"{"a": 1, "\ud800": 1e999, "a" : 2 , "\u0061": 3}"#).unwrap();
        assert_eq!(object.get("a").unwrap().source(), "3");
        assert_eq!(Vec::from_iter(object.spelled("a").map(Json::source)), ["2", "1"]);
        assert!(Object::parse("{\"a\n\": 1}").is_err() && Object::parse("{1: 1}").is_err());
    }

    #[test]
    fn truth_is_javascripts() {
        assert!(["true", "1", "1e999", r#""0""#, "[]", "{}"].iter().all(|it| Json(it).is_truthy()));
        assert!(!["null", "false", "0", "-0.0e1", "1e-999", r#""""#].iter().any(|it| Json(it).is_truthy()));
    }
}
