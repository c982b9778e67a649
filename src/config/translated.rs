//! A text for customers, in one language or several.

use std::{collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{Error, IntoDeserializer, MapAccess, Visitor, value::MapAccessDeserializer},
};

/// Written as `"Hello"`, or as `{ en = "Hello", es = "Hola" }`.
#[derive(Clone, Debug)]
pub struct Translated<T> {
    /// For any language that has no text of its own.
    usual: T,
    by_language: BTreeMap<String, T>,
}

impl<T> Translated<T> {
    pub fn get(&self, language: Option<&str>) -> &T {
        language.and_then(|language| self.by_language.get(language)).unwrap_or(&self.usual)
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        let lone = self.by_language.is_empty().then_some(&self.usual);
        self.by_language.values().chain(lone)
    }

    /// Empty for a lone text, whose language is not stated.
    pub fn languages(&self) -> Vec<&str> {
        self.by_language.keys().map(String::as_str).collect()
    }
}

impl<'de, T: Deserialize<'de> + Clone> Deserialize<'de> for Translated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrTable(PhantomData))
    }
}

/// Unlike an untagged enum, it keeps the error of a template that does not parse.
struct TextOrTable<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Clone> Visitor<'de> for TextOrTable<T> {
    type Value = Translated<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text, or a table of texts by language")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Translated { usual: T::deserialize(text.into_deserializer())?, by_language: BTreeMap::new() })
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        let by_language = BTreeMap::<String, T>::deserialize(MapAccessDeserializer::new(table))?;
        let is_code = |key: &str| key.len() == 2 && key.bytes().all(|letter| letter.is_ascii_lowercase());
        if let Some(key) = by_language.keys().find(|key| !is_code(key) && *key != "default") {
            return Err(Error::custom(format!("`{key}` is not `default` or a language's two letters, such as `es`")));
        }
        let usual = by_language.get("default").or(by_language.get("en")).cloned();
        let usual =
            usual.ok_or_else(|| Error::custom("give `en` or `default`, for customers in any other language"))?;
        Ok(Translated { usual, by_language })
    }
}
