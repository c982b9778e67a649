//! What a page says about itself, in its front matter or its `<meta>` tags.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;
use yaml_rust2::{Yaml, YamlLoader};

const DRAFT_FLAGS: [&str; 2] = ["draft", "archived"];
const STAFF_FLAGS: [&str; 5] = ["staff_only", "internal", "internal_only", "private", "restricted"];
const AUDIENCE_FIELDS: [&str; 3] = ["audience", "visibility", "access"];
const STAFF_AUDIENCES: [&str; 8] =
    ["staff", "staff_only", "internal", "internal_only", "private", "agent", "agents", "employees"];
const PUBLIC_AUDIENCES: [&str; 5] = ["public", "everyone", "all", "customer", "customers"];
const LINK_FIELDS: [&str; 7] = ["url", "canonical_url", "canonical", "link", "source_url", "og:url", "permalink"];
/// What a file's name may hold, and a URL's path reads otherwise.
const NOT_IN_A_PATH: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b':').add(b'\\');

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Visibility {
    Public,
    Staff,
    Draft,
}

/// Each field's values as text. A list has several.
#[derive(Default)]
pub(super) struct Metadata(BTreeMap<String, Vec<String>>);

impl Metadata {
    pub fn add_all(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        let tidied = values.into_iter().map(|value| value.split_whitespace().collect::<Vec<_>>().join(" "));
        self.0.entry(as_name(name)).or_default().extend(tidied.filter(|value| !value.is_empty()));
    }

    fn values(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether one of the fields has one of the values.
    fn says(&self, names: &[&str], wanted: &[&str]) -> bool {
        let values = names.iter().flat_map(|name| self.values(name)).flat_map(|value| value.split(','));
        values.map(as_name).any(|value| wanted.contains(&&*value))
    }

    pub fn title(&self) -> Option<String> {
        self.values("title").first().cloned()
    }

    pub fn questions(&self) -> Vec<String> {
        self.values("questions").to_vec()
    }

    pub fn forbids_indexing(&self) -> bool {
        self.says(&["robots"], &["noindex", "none"])
    }

    pub fn visibility(&self) -> Visibility {
        const YES: [&str; 4] = ["true", "yes", "on", "1"];
        let is_unpublished = self.says(&["published"], &["false", "no", "off", "0"])
            || self.says(&["status", "state", "visibility"], &["draft", "unpublished", "archived"]);
        let is_for_staff =
            |field: &&str| self.says(&[field], &STAFF_AUDIENCES) && !self.says(&[field], &PUBLIC_AUDIENCES);
        if self.says(&DRAFT_FLAGS, &YES) || is_unpublished {
            Visibility::Draft
        } else if self.says(&STAFF_FLAGS, &YES) || AUDIENCE_FIELDS.iter().any(is_for_staff) {
            Visibility::Staff
        } else {
            Visibility::Public
        }
    }

    /// The page's own address, or else its place under the `site` at which its folder is published.
    pub fn link(&self, id: &str, site: Option<&Url>) -> Option<String> {
        let mut written = LINK_FIELDS.iter().flat_map(|name| self.values(name));
        let declared = written.find_map(|link| Url::options().base_url(site).parse(link).ok().filter(is_on_the_web));
        let derived = || {
            let page = if id == "index" { "" } else { id.strip_suffix("/index").unwrap_or(id) };
            site?.join(&utf8_percent_encode(page, NOT_IN_A_PATH).to_string()).ok()
        };
        declared.or_else(derived).map(String::from)
    }
}

pub(super) fn is_on_the_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// "Staff-only" is `staff_only`.
fn as_name(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_").replace("staffonly", "staff_only")
}

/// A file's front matter, if it has any, and the rest. Front matter that cannot be read may be what marks the page as a
/// draft, so it is an error.
pub(super) fn split(content: &str) -> Result<(Option<Metadata>, &str), String> {
    let mut lines = content.trim_start().split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let fence @ ("---" | "+++") = opening.trim() else { return Ok((None, content)) };
    let inside: String = lines.clone().take_while(|line| line.trim_end() != fence).collect();
    let from_closing = &content.trim_start()[opening.len() + inside.len()..];
    let body = from_closing.strip_prefix(fence).ok_or_else(|| format!("its front matter has no closing `{fence}`"))?;
    let metadata = if fence == "---" { from_yaml(&inside) } else { from_toml(&inside) };
    Ok((Some(metadata?), body))
}

/// One field of a file's front matter.
pub fn front_matter_field(content: &str, name: &str) -> Option<String> {
    split(content).ok()?.0?.values(name).first().cloned()
}

fn from_yaml(source: &str) -> Result<Metadata, String> {
    fn texts(value: &Yaml) -> Vec<String> {
        match value {
            Yaml::String(text) | Yaml::Real(text) => vec![text.clone()],
            Yaml::Integer(number) => vec![number.to_string()],
            Yaml::Boolean(flag) => vec![flag.to_string()],
            Yaml::Array(items) => items.iter().flat_map(texts).collect(),
            _ => Vec::new(),
        }
    }
    let documents = YamlLoader::load_from_str(source).map_err(|error| {
        let (line, cause) = (error.marker().line() + 1, error.info());
        format!("line {line} of its front matter is not YAML: {cause}. A value with `: ` in it needs quotes")
    })?;
    let mut metadata = Metadata::default();
    for document in documents.iter().filter(|document| !document.is_null() && !document.is_badvalue()) {
        for (name, value) in document.as_hash().ok_or("its front matter is not a list of `name: value` lines")? {
            metadata.add_all(name.as_str().unwrap_or_default(), texts(value));
        }
    }
    Ok(metadata)
}

fn from_toml(source: &str) -> Result<Metadata, String> {
    fn texts(value: &toml::Value) -> Vec<String> {
        match value {
            toml::Value::String(text) => vec![text.clone()],
            toml::Value::Array(items) => items.iter().flat_map(texts).collect(),
            other => vec![other.to_string()],
        }
    }
    let table: toml::Table =
        toml::from_str(source).map_err(|error| format!("its front matter is not TOML: {}", error.message()))?;
    // Hugo and Zola keep a site's own fields in a table.
    let own_fields = ["params", "extra"].into_iter().filter_map(|name| table.get(name)?.as_table()).flatten();
    let mut metadata = Metadata::default();
    for (name, value) in table.iter().chain(own_fields) {
        metadata.add_all(name, texts(value));
    }
    Ok(metadata)
}
