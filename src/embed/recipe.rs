//! How an encoder's makers say that it is to be used, read from the files that sentence-transformers saves.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, de::DeserializeOwned};

pub(super) const POOLING_FILE: &str = "1_Pooling/config.json";
pub(super) const PROMPTS_FILE: &str = "config_sentence_transformers.json";

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Pooling {
    #[default]
    Mean,
    FirstToken,
    LastToken,
    Max,
}

/// Some encoders want to be told which side of a search a text is on.
#[derive(Clone, Copy)]
pub enum Side {
    /// A customer's message, or an example of one.
    Query,
    /// A part of a help article.
    Passage,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Recipe {
    pub pooling: Pooling,
    query_prefix: String,
    passage_prefix: String,
}

/// Older files have a flag for each mode, and newer ones name it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PoolingFile {
    pooling_mode: Option<String>,
    pooling_mode_cls_token: bool,
    pooling_mode_lasttoken: bool,
    pooling_mode_max_tokens: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptsFile {
    prompts: BTreeMap<String, String>,
    default_prompt_name: Option<String>,
}

impl Recipe {
    /// A file that the encoder does not have is empty.
    pub fn read(pooling_file: &[u8], prompts_file: &[u8]) -> Result<Recipe> {
        let modes: PoolingFile = parse(pooling_file).context(POOLING_FILE)?;
        let is_named = |name: &str| modes.pooling_mode.as_deref() == Some(name);
        let pooling = if modes.pooling_mode_cls_token || is_named("cls") {
            Pooling::FirstToken
        } else if modes.pooling_mode_lasttoken || is_named("lasttoken") {
            Pooling::LastToken
        } else if modes.pooling_mode_max_tokens || is_named("max") {
            Pooling::Max
        } else {
            Pooling::Mean
        };
        let PromptsFile { prompts, default_prompt_name } = parse(prompts_file).context(PROMPTS_FILE)?;
        let first_of = |names: &[&str]| {
            let names = names.iter().copied().chain(default_prompt_name.as_deref());
            names.filter_map(|name| prompts.get(name)).find(|prompt| !prompt.is_empty()).cloned().unwrap_or_default()
        };
        Ok(Recipe {
            pooling,
            query_prefix: first_of(&["query"]),
            passage_prefix: first_of(&["document", "passage", "corpus"]),
        })
    }

    pub fn prefixed(&self, side: Side, text: &str) -> String {
        match side {
            Side::Query => format!("{}{text}", self.query_prefix),
            Side::Passage => format!("{}{text}", self.passage_prefix),
        }
    }
}

fn parse<T: DeserializeOwned + Default>(file: &[u8]) -> Result<T> {
    if file.is_empty() { Ok(T::default()) } else { Ok(serde_json::from_slice(file)?) }
}

impl Pooling {
    /// `tokens` holds `width` numbers for each token. The result's length is arbitrary.
    pub fn apply(self, tokens: &[f32], width: usize) -> Vec<f32> {
        let mut tokens = tokens.chunks(width);
        let mut pooled = tokens.next().map_or_else(|| vec![0.0; width], <[f32]>::to_vec);
        for token in tokens {
            match self {
                Pooling::Mean => pooled.iter_mut().zip(token).for_each(|(sum, value)| *sum += value),
                Pooling::Max => pooled.iter_mut().zip(token).for_each(|(most, value)| *most = most.max(*value)),
                Pooling::FirstToken => break,
                Pooling::LastToken => pooled.copy_from_slice(token),
            }
        }
        pooled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pooling_is_the_one_that_the_file_names() {
        let pooled =
            |file: &str| Recipe::read(file.as_bytes(), b"").unwrap().pooling.apply(&[1.0, 2.0, 5.0, -1.0, 3.0, 0.0], 2);
        assert_eq!(pooled(""), [9.0, 1.0]);
        assert_eq!(pooled(r#"{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false}"#), [9.0, 1.0]);
        assert_eq!(pooled(r#"{"pooling_mode_cls_token": true}"#), [1.0, 2.0]);
        assert_eq!(pooled(r#"{"pooling_mode": "lasttoken"}"#), [3.0, 0.0]);
        assert_eq!(pooled(r#"{"pooling_mode_max_tokens": true}"#), [5.0, 2.0]);
    }

    #[test]
    fn each_side_gets_its_own_prompt_or_else_the_default() {
        let prefixed = |file: &str| {
            let recipe = Recipe::read(b"", file.as_bytes()).unwrap();
            [Side::Query, Side::Passage].map(|side| recipe.prefixed(side, "x"))
        };
        assert_eq!(prefixed(r#"{"prompts": {"query": "q: ", "document": "", "passage": "p: "}}"#), ["q: x", "p: x"]);
        assert_eq!(prefixed(r#"{"prompts": {"query": "q: "}, "default_prompt_name": null}"#), ["q: x", "x"]);
        assert_eq!(prefixed(r#"{"prompts": {"any": "a: "}, "default_prompt_name": "any"}"#), ["a: x", "a: x"]);
    }

    #[test]
    fn a_damaged_file_is_named() {
        assert_eq!(Recipe::read(b"<html>", b"").unwrap_err().to_string(), POOLING_FILE);
    }
}
