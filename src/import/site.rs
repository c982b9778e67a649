//! Fetches from one site, one request at a time, and only what its `robots.txt` allows.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::{
    Client, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, LOCATION, RETRY_AFTER},
};
use texting_robots::Robot;
use tokio::time::sleep;
use url::{Origin, Url};

use super::Miss;
use crate::{html, net};

/// The name that `robots.txt` knows Baton by.
const AGENT: &str = "baton";
const MOST_ROBOTS_BYTES: usize = 512 << 10;
const MOST_REDIRECTS: usize = 5;
const MOST_TRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Site {
    client: Client,
    origin: Origin,
    /// `None` if the site has no rules.
    rules: Option<Robot>,
    /// Before each request.
    pause: Duration,
}

pub(super) struct Fetched {
    /// Where the redirects ended.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Fetched {
    pub fn header(&self, name: impl Into<HeaderName>) -> String {
        self.headers.get(name.into()).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase()
    }

    pub fn text(&self) -> Result<String, Miss> {
        html::decode(&self.body, &self.header(CONTENT_TYPE)).map_err(Miss::Failed)
    }
}

impl Site {
    pub async fn open(start: &Url) -> Result<Site> {
        let client = net::client_builder_for([start].into_iter()).timeout(TIMEOUT).build()?;
        let mut site = Site { client, origin: start.origin(), rules: None, pause: Duration::ZERO };
        let url = start.join("/robots.txt")?;
        let robots = site.request(&url, HeaderMap::new(), MOST_ROBOTS_BYTES).await;
        let robots = robots.with_context(|| format!("cannot read {url}"))?;
        // As RFC 9309 has it, a missing file allows everything, and a failing server nothing.
        if robots.status.is_success() {
            site.rules = Some(Robot::new(AGENT, &robots.body).with_context(|| format!("cannot read {url}"))?);
        } else if !robots.status.is_client_error() || is_busy(robots.status) {
            bail!("cannot read {url}: the server answered {}", robots.status);
        }
        let delay = site.rules.as_ref().and_then(|rules| Duration::try_from_secs_f32(rules.delay?).ok());
        site.pause = delay.unwrap_or_default().min(LONGEST_PAUSE);
        Ok(site)
    }

    /// Those that its `robots.txt` names.
    pub fn sitemaps(&self) -> &[String] {
        self.rules.as_ref().map_or(&[], |rules| &rules.sitemaps)
    }

    pub fn has(&self, url: &Url) -> bool {
        url.origin() == self.origin
    }

    pub async fn get(&self, url: &Url, headers: HeaderMap, most_bytes: usize) -> Result<Fetched, Miss> {
        let fetched = self.request(url, headers, most_bytes).await?;
        let answered = format!("the server answered {}", fetched.status);
        match fetched.status.as_u16() {
            200..300 => Ok(fetched),
            404 | 410 => Err(Miss::Excluded(answered)),
            _ => Err(Miss::Failed(answered)),
        }
    }

    /// Each redirect, too, has to stay on the site and within its rules.
    async fn request(&self, url: &Url, headers: HeaderMap, most_bytes: usize) -> Result<Fetched, Miss> {
        let mut url = url.clone();
        for redirects in 0..=MOST_REDIRECTS {
            if !self.has(&url) {
                let verb = if redirects == 0 { "is on" } else { "redirects to" };
                return Err(Miss::Excluded(format!("it {verb} another site, {}", url.origin().ascii_serialization())));
            }
            if self.rules.as_ref().is_some_and(|rules| !rules.allowed(url.as_str())) {
                return Err(Miss::Excluded("robots.txt forbids it".to_owned()));
            }
            let response = self.send(&url, &headers).await?;
            let (status, location) = (response.status(), response.headers().get(LOCATION));
            if let Some(next) = location.filter(|_| status.is_redirection()) {
                url = url
                    .join(next.to_str().unwrap_or_default())
                    .map_err(|_| Miss::Failed("it redirects to no URL".to_owned()))?;
                continue;
            }
            return read(url, response, most_bytes).await;
        }
        Err(Miss::Failed(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    /// Waits and tries again while the server says that it is busy.
    async fn send(&self, url: &Url, headers: &HeaderMap) -> Result<Response, Miss> {
        let mut tries = 0;
        loop {
            sleep(self.pause).await;
            let response = self.client.get(url.clone()).headers(headers.clone()).send().await;
            let response = response.map_err(|error| Miss::Failed(net::describe(error)))?;
            tries += 1;
            if !is_busy(response.status()) || tries == MOST_TRIES {
                return Ok(response);
            }
            let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            sleep(Duration::from_secs(seconds.unwrap_or(tries.into())).min(LONGEST_PAUSE)).await;
        }
    }
}

fn is_busy(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 503)
}

async fn read(url: Url, response: Response, most_bytes: usize) -> Result<Fetched, Miss> {
    let (status, headers) = (response.status(), response.headers().clone());
    let body = net::read_body(response, most_bytes).await.map_err(|error| Miss::Failed(net::describe(error)))?;
    let body = body.ok_or_else(|| Miss::Failed(format!("it is larger than {} kB", most_bytes >> 10)))?;
    Ok(Fetched { url, status, headers, body })
}
