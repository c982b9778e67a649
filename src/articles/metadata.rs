//! What a page says about itself, in its front matter or its `<meta>` tags.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use crate::domain::one_line;

const DRAFT_FLAGS: [&str; 2] = ["draft", "archived"];
const STAFF_FLAGS: [&str; 8] = [
    "staff_only",
    "internal",
    "internal_only",
    "private",
    "restricted",
    "imported_as_restricted",
    "hidden",
    "unlisted",
];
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
        let tidied = values.into_iter().map(|value| one_line(&value));
        self.0.entry(as_name(name)).or_default().extend(tidied.filter(|value| !value.is_empty()));
    }

    pub fn values(&self, name: &str) -> &[String] {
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
        self.values("robots").iter().any(|rules| forbids_indexing(rules))
    }

    pub fn visibility(&self) -> Visibility {
        const YES: [&str; 4] = ["true", "yes", "on", "1"];
        const NO: [&str; 4] = ["false", "no", "off", "0"];
        let is_unpublished = self.says(&["published"], &NO)
            || self.says(&["status", "state", "visibility"], &["draft", "unpublished", "archived"]);
        let is_for_staff =
            |field: &&str| self.says(&[field], &STAFF_AUDIENCES) && !self.says(&[field], &PUBLIC_AUDIENCES);
        if self.says(&DRAFT_FLAGS, &YES) || is_unpublished {
            Visibility::Draft
        } else if self.says(&STAFF_FLAGS, &YES)
            || self.says(&["public"], &NO)
            || AUDIENCE_FIELDS.iter().any(is_for_staff)
        {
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

/// For the rules of a `robots` tag or header.
pub fn forbids_indexing(rules: &str) -> bool {
    rules.to_lowercase().split([',', ' ']).any(|rule| matches!(rule, "noindex" | "none"))
}

pub(super) fn is_on_the_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// "Staff-only" is `staff_only`.
fn as_name(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_").replace("staffonly", "staff_only")
}
