//! A tool's URL, in which `{name}` stands for an argument. No argument can choose the host or leave its place.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use super::WebUrl;
use crate::domain::Map;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Debug)]
pub struct UrlTemplate {
    /// With a stand-in for each argument.
    pub example: Url,
    segments: Vec<Vec<Piece>>,
    pairs: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Argument(String),
}

impl UrlTemplate {
    /// Errors do not repeat the text, which may hold a secret from the environment.
    pub fn parse(text: &str) -> Result<UrlTemplate, String> {
        let text = text.trim();
        let host_at = text.find("://").map_or(0, |at| at + 3);
        let (origin, rest) = text.split_at(text[host_at..].find(['/', '?']).map_or(text.len(), |at| host_at + at));
        if origin.contains(['{', '}']) {
            return Err("an argument can be in the path or the query, but not in the scheme, host or port".into());
        }
        let WebUrl(root) = WebUrl::try_from(origin.to_owned())?;
        if !root.username().is_empty() || root.password().is_some() {
            return Err("put credentials in `headers`, not before the host".into());
        }
        if text.contains(['#', '\\']) {
            return Err("write `#` as %23 and `\\` as %5C".into());
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let segments = path.split('/').map(pieces).collect::<Result<_, _>>()?;
        let pairs: Vec<_> = query.split('&').filter(|pair| !pair.is_empty()).collect();
        if pairs.iter().any(|pair| pair.split('=').next().is_some_and(|key| key.contains('{'))) {
            return Err("in the query, an argument goes after `=`".into());
        }
        let pairs = pairs.into_iter().map(pieces).collect::<Result<_, _>>()?;
        let WebUrl(example) = WebUrl::try_from(text.replace(['{', '}'], ""))?;
        Ok(UrlTemplate { example, segments, pairs })
    }

    pub fn path_arguments(&self) -> impl Iterator<Item = &str> {
        names(self.segments.iter().flatten())
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        names(self.segments.iter().chain(&self.pairs).flatten())
    }

    /// With only the query pairs that take no argument.
    pub fn fixed(&self) -> Url {
        let pairs: Vec<_> = self.pairs.iter().filter_map(|pair| fill(pair, &Map::new())).collect();
        let mut url = self.example.clone();
        url.set_query(Some(&pairs.join("&")));
        url
    }

    /// A query pair whose argument is absent is left out.
    pub fn render(&self, arguments: &Map) -> Result<Url, String> {
        let mut url = self.example.clone();
        if self.path_arguments().next().is_some() {
            let segments = self.segments.iter().map(|segment| segment_of(segment, arguments));
            url.set_path(&segments.collect::<Result<Vec<_>, _>>()?.join("/"));
        }
        if names(self.pairs.iter().flatten()).next().is_some() {
            let pairs: Vec<_> = self.pairs.iter().filter_map(|pair| fill(pair, arguments)).collect();
            url.set_query(Some(pairs.join("&")).filter(|query| !query.is_empty()).as_deref());
        }
        Ok(url)
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some(at) = text.find(['{', '}']) {
        let placeholder = text[at..].strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, rest) = placeholder
            .filter(|(name, _)| !name.is_empty() && !name.contains('{'))
            .ok_or("write an argument as {name}, and a brace as %7B or %7D")?;
        pieces.extend([Piece::Text(text[..at].to_owned()), Piece::Argument(name.to_owned())]);
        text = rest;
    }
    pieces.push(Piece::Text(text.to_owned()));
    Ok(pieces)
}

fn names<'a>(pieces: impl Iterator<Item = &'a Piece>) -> impl Iterator<Item = &'a str> {
    pieces.filter_map(|piece| match piece {
        Piece::Argument(name) => Some(name.as_str()),
        Piece::Text(_) => None,
    })
}

fn fill(pieces: &[Piece], arguments: &Map) -> Option<String> {
    let filled = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => Some(text.clone()),
        Piece::Argument(name) => Some(escaped(arguments.get(name).filter(|value| !value.is_null())?)),
    });
    filled.collect()
}

/// Escaping is not enough for dots: URL parsers resolve `%2E%2E`, and some servers decode `%2F` before they route.
fn segment_of(pieces: &[Piece], arguments: &Map) -> Result<String, String> {
    let filled = fill(pieces, arguments);
    let Some(name) = names(pieces.iter()).next() else { return Ok(filled.unwrap_or_default()) };
    let stays = |segment: &String| {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        decoded.split(['/', '\\']).all(|part| !matches!(part.split(';').next().map(str::trim), Some("" | "." | "..")))
    };
    filled.filter(stays).ok_or_else(|| format!("`{name}` cannot be empty, or a relative path such as `..`"))
}

/// A value as it is written in a path or a query.
pub fn escaped(value: &Value) -> String {
    utf8_percent_encode(&scalar_text(value), ESCAPED).to_string()
}

pub fn scalar_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // A model may write an id as 7.0, which JSON Schema counts as an integer and a router does not.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}
