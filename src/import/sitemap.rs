//! The pages that a site's sitemaps list.

use std::{collections::BTreeSet, io::Read};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use url::Url;

use super::{Listed, Miss, require_within_limit, site::Site};
use crate::{
    articles::{WebPage, forbids_indexing},
    embed::progress_bar,
};

/// The protocol's own limit.
const MOST_SITEMAP_BYTES: usize = 50 << 20;
const MOST_SITEMAPS: usize = 500;
const MOST_PAGE_BYTES: usize = 5 << 20;
const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];

enum Sitemap {
    Pages(Vec<Url>),
    Index(Vec<Url>),
}

/// `start` is a sitemap, or else the part of the site whose pages are wanted.
pub(super) async fn read(site: &Site, start: &Url, keep: &mut impl FnMut(Listed) -> Result<()>) -> Result<()> {
    let is_a_sitemap = [".xml", ".gz", ".txt"].iter().any(|ending| start.path().ends_with(ending));
    let (sitemaps, part) = if is_a_sitemap {
        (vec![start.clone()], "")
    } else {
        (sitemaps_of(site, start).await?, start.path().trim_end_matches('/'))
    };
    let pages = pages_in(site, sitemaps, part).await?;
    ensure!(!pages.is_empty(), "the sitemap lists no page under {start}");
    let bar = progress_bar("Importing".to_owned(), pages.len() as u64, "{pos}/{len}");
    for listed in pages {
        let (url, page) = match fetch_page(site, &listed).await {
            Ok((url, page)) => (url, Ok(page)),
            Err(miss) => (listed.clone(), Err(miss)),
        };
        keep(Listed { name: name_of(&listed, part), url, page })?;
        bar.inc(1);
    }
    Ok(())
}

/// One in the folder that was given, or else those that `robots.txt` names, or else the one at the top.
async fn sitemaps_of(site: &Site, start: &Url) -> Result<Vec<Url>> {
    let in_folder = start.join(&format!("{}/sitemap.xml", start.path().trim_end_matches('/')))?;
    if start.path() != "/" {
        match site.get(&in_folder, HeaderMap::new(), MOST_SITEMAP_BYTES).await {
            // Some sites answer any address with a page.
            Ok(fetched) if !fetched.text().is_ok_and(|text| parse(text.trim(), &in_folder).is_ok()) => {}
            Ok(_) => return Ok(vec![in_folder]),
            Err(Miss::Excluded(_)) => {}
            Err(Miss::Failed(cause)) => bail!("cannot read the sitemap {in_folder}: {cause}"),
        }
    }
    let named: Vec<Url> =
        site.sitemaps().iter().filter_map(|url| start.join(url).ok()).filter(|url| site.has(url)).collect();
    Ok(if named.is_empty() { vec![start.join("/sitemap.xml")?] } else { named })
}

async fn pages_in(site: &Site, mut waiting: Vec<Url>, part: &str) -> Result<BTreeSet<Url>> {
    let (mut pages, mut seen) = (BTreeSet::new(), BTreeSet::new());
    while let Some(url) = waiting.pop() {
        if !seen.insert(url.clone()) {
            continue;
        }
        ensure!(seen.len() <= MOST_SITEMAPS, "it has more than {MOST_SITEMAPS} sitemaps; give the address of one");
        match fetch_sitemap(site, &url).await.with_context(|| format!("cannot read the sitemap {url}"))? {
            Sitemap::Index(sitemaps) => waiting.extend(sitemaps.into_iter().filter(|url| site.has(url))),
            Sitemap::Pages(listed) => pages.extend(listed.into_iter().filter(|url| path_within(url, part).is_some())),
        }
        require_within_limit(pages.len())?;
    }
    Ok(pages)
}

async fn fetch_sitemap(site: &Site, url: &Url) -> Result<Sitemap> {
    let mut fetched = site.get(url, HeaderMap::new(), MOST_SITEMAP_BYTES).await?;
    if fetched.body.starts_with(&GZIP_MARK) {
        let mut unpacked = Vec::new();
        GzDecoder::new(&fetched.body[..]).take(MOST_SITEMAP_BYTES as u64 + 1).read_to_end(&mut unpacked)?;
        ensure!(unpacked.len() <= MOST_SITEMAP_BYTES, "it is larger than {} MB", MOST_SITEMAP_BYTES >> 20);
        fetched.body = unpacked;
    }
    parse(fetched.text()?.trim(), &fetched.url)
}

/// XML, or one address a line.
fn parse(text: &str, own_url: &Url) -> Result<Sitemap> {
    let without_fragment = |mut url: Url| {
        url.set_fragment(None);
        url
    };
    ensure!(!text.is_empty(), "it is empty");
    if !text.starts_with('<') {
        let urls =
            text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.parse().map(without_fragment));
        return Ok(Sitemap::Pages(
            urls.collect::<Result<_, _>>().context("it is neither XML nor a list of addresses")?,
        ));
    }
    let document = roxmltree::Document::parse(text).context("it is not a sitemap's XML")?;
    let root = document.root_element();
    let places = root.children().filter_map(|entry| entry.children().find(|field| field.tag_name().name() == "loc"));
    let urls = places.filter_map(|place| own_url.join(place.text()?.trim()).ok()).map(without_fragment).collect();
    match root.tag_name().name() {
        "urlset" => Ok(Sitemap::Pages(urls)),
        "sitemapindex" => Ok(Sitemap::Index(urls)),
        other => bail!("it holds <{other}>, and a sitemap holds <urlset> or <sitemapindex>"),
    }
}

/// With the address at which it was found.
async fn fetch_page(site: &Site, url: &Url) -> Result<(Url, WebPage), Miss> {
    let fetched = site.get(url, HeaderMap::new(), MOST_PAGE_BYTES).await?;
    let is_for_signing_in = |url: &Url| {
        url.path()
            .to_lowercase()
            .replace(['-', '_'], "")
            .split(['/', '.'])
            .any(|part| matches!(part, "login" | "signin"))
    };
    if is_for_signing_in(&fetched.url) && !is_for_signing_in(url) {
        return Err(Miss::Failed("it redirects to a page for signing in".to_owned()));
    }
    let kind = fetched.header(CONTENT_TYPE);
    if !kind.contains("html") {
        return Err(Miss::Excluded(format!("it is not HTML, but `{kind}`")));
    }
    let page = WebPage::read(&fetched.text()?, &fetched.url);
    if page.forbids_indexing || forbids_indexing(&fetched.header(HeaderName::from_static("x-robots-tag"))) {
        return Err(Miss::Excluded("it is marked noindex".to_owned()));
    }
    Ok((fetched.url, page))
}

fn path_within<'a>(url: &'a Url, part: &str) -> Option<&'a str> {
    url.path().strip_prefix(part).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn name_of(url: &Url, part: &str) -> String {
    let path = path_within(url, part).unwrap_or_default();
    let path = [".html", ".htm", ".php", ".aspx"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let query = url.query().map(|query| format!("-{}", query.replace('/', "-"))).unwrap_or_default();
    percent_decode_str(&format!("{}{query}", path.trim_matches('/'))).decode_utf8_lossy().into_owned()
}
