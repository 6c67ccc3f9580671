//! Variables from YAML, which keep their spelling: `answer: no` is the word, `zip: 01234` has five digits, and
//! `python: 3.10` is not 3.1.

use std::fmt;
use std::path::Path;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::error::{Error, Result};
use super::head::Document;
use crate::support::files;

pub fn read(yaml: &str) -> Result<Map<String, Value>, serde_saphyr::Error> {
    let options = || serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
    let Some(mut values) = serde_saphyr::from_str_with_options(yaml, options())? else {
        return Ok(Map::new());
    };
    // This fails at a tag such as `!!float`, whose author does mean a number.
    _ = serde_saphyr::with_deserializer_from_str_with_options(yaml, options(), |again| {
        again.deserialize_map(Fields(&mut values))
    });
    Ok(values)
}

/// A YAML or JSON file of variables.
pub fn read_view(path: &Path) -> Result<Map<String, Value>> {
    let text = files::read_text(path)?;
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let damaged = |error: serde_saphyr::Error| Error::Damaged {
        path: path.to_owned(),
        problem: error.without_snippet().to_string(),
    };
    // Some people close a YAML file with `---`, as they do front matter.
    let document = Document::split(&text);
    read(document.yaml.filter(|_| document.tidy().is_empty()).unwrap_or(&text)).map_err(damaged)
}

/// Reads a value a second time. The parser gives a number's text only to a caller that knows to ask for it.
struct AsTyped<'a>(&'a mut Value);
struct Fields<'a>(&'a mut Map<String, Value>);
struct Items<'a>(&'a mut [Value]);

impl<'de> DeserializeSeed<'de> for AsTyped<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, again: D) -> Result<(), D::Error> {
        match self.0 {
            Value::Object(fields) => again.deserialize_map(Fields(fields)),
            Value::Array(items) => again.deserialize_seq(Items(items)),
            Value::Number(number) if number.is_f64() => {
                String::deserialize(again).map(|typed| *self.0 = typed.into())
            }
            _ => IgnoredAny::deserialize(again).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for Fields<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("names with their values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            fields.next_value_seed(AsTyped(self.0.get_mut(&name).unwrap_or(&mut Value::Null)))?;
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.iter_mut().try_for_each(|item| items.next_element_seed(AsTyped(item)).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn values_keep_their_spelling() {
        let yaml = "a: &a {v: 3.10, n: 7, ok: no}\nb: [2.50, 01234, [1e3], []]\nc: {<<: *a, n: 1.0}\n1: ~\nd: !!float 2";
        let expected = json!({"a": {"v": "3.10", "n": 7, "ok": "no"}, "b": ["2.50", "01234", ["1e3"], []],
            "c": {"v": "3.10", "n": "1.0", "ok": "no"}, "1": null, "d": 2.0});
        assert_eq!(json!(super::read(yaml).unwrap()), expected);
    }
}
