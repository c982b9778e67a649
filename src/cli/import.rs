//! `baton import`: a help centre as a folder of articles.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::{
    config::WebUrl,
    import::{self, Credentials, Kind},
};

#[derive(clap::Args)]
pub struct Args {
    /// The site, the part of it that is wanted, or its sitemap
    url: String,
    /// Where to keep the articles. Importing again updates them
    folder: PathBuf,
    /// Read Zendesk's help-centre API, as the user of BATON_ZENDESK_TOKEN and BATON_ZENDESK_EMAIL if they are set
    #[arg(long)]
    zendesk: bool,
}

pub async fn run(Args { url, folder, zendesk }: Args) -> Result<()> {
    let WebUrl(url) = WebUrl::try_from(url).map_err(anyhow::Error::msg)?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the URL is kept in each file, so it may hold no password"
    );
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let credentials = variable("BATON_ZENDESK_TOKEN")
        .map(|token| Credentials { email: variable("BATON_ZENDESK_EMAIL"), token: token.into() });
    let kind = if zendesk { Kind::Zendesk(credentials) } else { Kind::Sitemap };
    let summary = import::import(&url, kind, &folder).await?;
    for (url, why) in &summary.skipped {
        say!("skipped {url}: {why}")?;
    }
    for (url, why) in &summary.failed {
        say!("failed {url}: {why}")?;
    }
    for file in &summary.removed {
        say!("removed {}", file.display())?;
    }
    say!(
        "{}: {} added, {} updated, {} unchanged, {} removed, {} skipped, {} failed.",
        folder.display(),
        summary.added,
        summary.updated,
        summary.unchanged,
        summary.removed.len(),
        summary.skipped.len(),
        summary.failed.len()
    )?;
    ensure!(summary.pages() > 0, "no page could be imported, so the folder was left as it was");
    ensure!(summary.failed.len() <= summary.pages(), "most pages could not be read; earlier copies of those were kept");
    Ok(())
}
