//! The fields at the top of a file, in YAML, TOML or JSON.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};

use super::metadata::Metadata;

/// Hugo and Zola keep a site's own fields in these tables.
const OWN_FIELDS: [&str; 2] = ["params", "extra"];

/// A file's front matter, if it has any, and the rest. Front matter that cannot be read may be what marks the page as a
/// draft, so it is an error.
pub(super) fn split(content: &str) -> Result<(Option<Metadata>, &str), String> {
    // Linters' and generators' remarks can stand before it.
    static LEAD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?s:\s*<!--.*?-->)*\s*").expect("a valid pattern"));
    let text = &content[LEAD.find(content).map_or(0, |lead| lead.end())..];
    if text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let fields = values.next().transpose().map_err(|error| format!("its front matter is not JSON: {error}"))?;
        return Ok((fields.as_ref().map(from_fields), &text[values.byte_offset()..]));
    }
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let fence @ ("---" | "+++") = opening.trim() else { return Ok(split_header(text).unwrap_or((None, content))) };
    let inside: String = lines.take_while(|line| line.trim_end() != fence).collect();
    let from_closing = &text[opening.len() + inside.len()..];
    let body = from_closing.strip_prefix(fence).ok_or_else(|| format!("its front matter has no closing `{fence}`"))?;
    let metadata = if fence == "---" {
        from_yaml(&inside)?
    } else {
        from_fields(
            &toml::from_str(&inside).map_err(|error| format!("its front matter is not TOML: {}", error.message()))?,
        )
    };
    Ok((Some(metadata), body))
}

/// One field of a file's front matter.
pub fn front_matter_field(content: &str, name: &str) -> Option<String> {
    split(content).ok()?.0?.values(name).first().cloned()
}

/// MkDocs and Pelican also take lines such as `Title: Refunds`, with no fence.
fn split_header(text: &str) -> Option<(Option<Metadata>, &str)> {
    let (header, body) = text.split_once("\n\n")?;
    let mut metadata = Metadata::default();
    for line in header.lines() {
        let (name, value) = line.split_once(':').filter(|(name, _)| !name.contains([' ', '<']))?;
        metadata.add_all(name, [value.to_owned()]);
    }
    metadata.title().map(|_| (Some(metadata), body))
}

fn from_fields(fields: &Value) -> Metadata {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let tables = std::iter::once(fields).chain(OWN_FIELDS.map(|name| &fields[name])).filter_map(Value::as_object);
    let mut metadata = Metadata::default();
    for (name, value) in tables.flatten() {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        metadata.add_all(name, values.iter().filter(|value| !value.is_null()).map(text));
    }
    metadata
}

/// What a value of YAML is inside of.
enum Container {
    List,
    /// With the name of the field whose value is being read.
    Table(Option<String>),
}

/// It reads the parser's events, since a tree of them would follow aliases and nesting without a limit.
fn from_yaml(source: &str) -> Result<Metadata, String> {
    use Container::{List, Table};
    let (mut parser, mut open, mut metadata) = (Parser::new_from_str(source), Vec::new(), Metadata::default());
    loop {
        let (event, _) = parser.next_token().map_err(|error| {
            let (line, cause) = (error.marker().line() + 1, error.info());
            format!("line {line} of its front matter is not YAML: {cause}. A value with `: ` in it needs quotes")
        })?;
        match (event, &mut open[..]) {
            (Event::StreamEnd, _) => return Ok(metadata),
            (Event::Scalar(..) | Event::SequenceStart(..), []) => {
                return Err("its front matter is not a list of `name: value` lines".to_owned());
            }
            (Event::Scalar(text, ..), [.., Table(name @ None)]) => *name = Some(text),
            (Event::MappingStart(..), _) => open.push(Table(None)),
            (Event::SequenceStart(..), _) => open.push(List),
            (Event::Scalar(text, ..), _) => {
                if let Some(name) = field_being_read(&open) {
                    metadata.add_all(name, [text]);
                }
                end_value(&mut open);
            }
            (Event::Alias(_), _) => end_value(&mut open),
            (Event::MappingEnd | Event::SequenceEnd, _) => {
                open.pop();
                end_value(&mut open);
            }
            _ => {}
        }
    }
}

fn field_being_read(open: &[Container]) -> Option<&str> {
    use Container::{List, Table};
    let fields = match open {
        [Table(Some(name)), inner @ ..] if OWN_FIELDS.contains(&name.as_str()) => inner,
        all => all,
    };
    match fields {
        [Table(Some(name))] | [Table(Some(name)), List] => Some(name),
        _ => None,
    }
}

fn end_value(open: &mut [Container]) {
    if let [.., Container::Table(name)] = open {
        *name = None;
    }
}
