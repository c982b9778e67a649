//! The articles of a Zendesk help centre, through its API.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::{Listed, require_within_limit, site::Site};
use crate::{
    articles::{Visibility, WebPage},
    net,
};

const MOST_BYTES: usize = 50 << 20;

/// An API token with its user's address, or an OAuth token alone.
pub struct Credentials {
    pub email: Option<String>,
    pub token: SecretString,
}

#[derive(Deserialize)]
struct Listing {
    articles: Vec<ZendeskArticle>,
    #[serde(default)]
    meta: Meta,
    #[serde(default)]
    links: Links,
    /// The older way of paging.
    next_page: Option<String>,
}

#[derive(Default, Deserialize)]
struct Meta {
    has_more: Option<bool>,
    after_cursor: Option<String>,
}

#[derive(Default, Deserialize)]
struct Links {
    next: Option<String>,
}

#[derive(Deserialize)]
struct ZendeskArticle {
    id: u64,
    title: String,
    body: Option<String>,
    html_url: String,
    locale: Option<String>,
    #[serde(default)]
    draft: bool,
    /// With either of these, only some users may see it.
    user_segment_id: Option<u64>,
    user_segment_ids: Option<Vec<u64>>,
}

/// A `start` such as `/hc/de` chooses the language.
pub(super) async fn read(
    site: &Site,
    start: &Url,
    credentials: Option<&Credentials>,
    keep: &mut impl FnMut(Listed) -> Result<()>,
) -> Result<()> {
    let locale = start.path().strip_prefix("/hc/").and_then(|rest| rest.split('/').next()).filter(|it| !it.is_empty());
    let first = start.join(&format!(
        "/api/v2/help_center/{}articles.json?page[size]=100",
        locale.map(|it| format!("{it}/")).unwrap_or_default()
    ))?;
    let headers = credentials.map(Credentials::headers).transpose()?.unwrap_or_default();
    let (mut next, mut seen) = (Some(first.clone()), HashSet::new());
    while let Some(url) = next {
        let fetched =
            site.get(&url, headers.clone(), MOST_BYTES).await.with_context(|| format!("cannot read {url}"))?;
        let listing: Listing = serde_json::from_slice(&fetched.body)
            .with_context(|| format!("{url} is not Zendesk's list of articles"))?;
        next = listing.next(&first)?;
        let known = seen.len();
        for article in listing.articles.into_iter().filter(|article| seen.insert((article.id, article.locale.clone())))
        {
            keep(article.into_listed(start)?)?;
        }
        ensure!(next.is_none() || seen.len() > known, "its list of articles goes round in a circle");
        require_within_limit(seen.len())?;
    }
    Ok(())
}

impl Listing {
    /// A cursor is put on the address that was given, since Zendesk's own links can name another host.
    fn next(&self, first: &Url) -> Result<Option<Url>> {
        if self.meta.has_more == Some(false) {
            return Ok(None);
        }
        if let Some(cursor) = &self.meta.after_cursor {
            let mut url = first.clone();
            url.query_pairs_mut().append_pair("page[after]", cursor);
            return Ok(Some(url));
        }
        let link = self.links.next.as_ref().or(self.next_page.as_ref());
        link.map(|link| first.join(link).context("its link to the next page is no URL")).transpose()
    }
}

impl ZendeskArticle {
    fn into_listed(self, start: &Url) -> Result<Listed> {
        let url = start.join(&self.html_url).with_context(|| format!("the link of article {} is no URL", self.id))?;
        let is_restricted = self.user_segment_id.is_some() || self.user_segment_ids.is_some_and(|ids| !ids.is_empty());
        let visibility = match (self.draft, is_restricted) {
            (true, _) => Visibility::Draft,
            (false, true) => Visibility::Staff,
            (false, false) => Visibility::Public,
        };
        let page = WebPage::of_body(self.title, &self.body.unwrap_or_default(), &url, visibility);
        // The number stays when the title changes.
        Ok(Listed { name: format!("{}/{}", self.locale.unwrap_or_default(), self.id), url, page: Ok(page) })
    }
}

impl Credentials {
    fn headers(&self) -> Result<HeaderMap> {
        let token = self.token.expose_secret().trim();
        let value = match &self.email {
            Some(email) => format!("Basic {}", BASE64_STANDARD.encode(format!("{email}/token:{token}"))),
            None => format!("Bearer {token}"),
        };
        let value = net::secret_header(&value).context("the Zendesk token has a control character")?;
        Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
    }
}
