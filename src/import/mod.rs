//! Copies a help centre into a folder of articles, and keeps the copy up to date.

mod folder;
mod site;
mod sitemap;
mod zendesk;

use std::path::Path;

use anyhow::{Result, ensure};
use url::Url;

use self::{folder::Folder, site::Site};
pub use self::{folder::Summary, zendesk::Credentials};
use crate::articles::WebPage;

const MOST_PAGES: usize = 20_000;

pub enum Kind {
    Sitemap,
    Zendesk(Option<Credentials>),
}

/// One page that the help centre lists.
struct Listed {
    /// What it is known by from one import to the next. Its file is named after it.
    name: String,
    url: Url,
    page: Result<WebPage, Miss>,
}

/// Why a page was not read.
#[derive(Debug, thiserror::Error)]
enum Miss {
    /// It is gone, or not to be copied, so an earlier copy is removed.
    #[error("{0}")]
    Excluded(String),
    /// It may work next time, so an earlier copy stays.
    #[error("{0}")]
    Failed(String),
}

/// Nothing is removed from the folder unless the whole list of pages could be read.
pub async fn import(start: &Url, kind: Kind, into: &Path) -> Result<Summary> {
    let mut folder = Folder::open(into, start)?;
    let site = Site::open(start).await?;
    let mut keep = |listed: Listed| folder.keep(listed);
    match kind {
        Kind::Sitemap => sitemap::read(&site, start, &mut keep).await?,
        Kind::Zendesk(credentials) => zendesk::read(&site, start, credentials.as_ref(), &mut keep).await?,
    }
    folder.finish()
}

fn require_within_limit(pages: usize) -> Result<()> {
    ensure!(pages <= MOST_PAGES, "it lists more than {MOST_PAGES} pages; give the address of one part of it");
    Ok(())
}
