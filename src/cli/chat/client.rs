//! The calls that `baton chat` makes, to its own desk or to another.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use reqwest::{
    RequestBuilder, StatusCode,
    header::{AUTHORIZATION, HeaderMap},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{cli::narration::printable, net};

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Client {
    http: reqwest::Client,
    base: String,
}

impl Client {
    pub fn new(url: &Url) -> anyhow::Result<Client> {
        let mut headers = HeaderMap::new();
        if let Some(key) = std::env::var("BATON_KEY").ok().filter(|key| !key.is_empty()) {
            let value = net::secret_header(&format!("Bearer {key}")).context("BATON_KEY is not a key")?;
            headers.insert(AUTHORIZATION, value);
        }
        let http = net::client_builder_for([url].into_iter()).default_headers(headers).timeout(TIMEOUT).build()?;
        Ok(Client { http, base: format!("{}/v1", url.as_str().trim_end_matches('/')) })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, Option<&str>)]) -> anyhow::Result<T> {
        answer(self.http.get(format!("{}/{path}", self.base)).query(query)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> anyhow::Result<()> {
        answer::<Value>(self.http.post(format!("{}/{path}", self.base)).json(body)).await.map(drop)
    }
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    let response = request.send().await.map_err(|error| anyhow!("cannot reach the desk: {}", net::describe(error)))?;
    match response.status() {
        status if status.is_success() => response.json().await.map_err(|_| anyhow!("the answer is not Baton's")),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            bail!("the desk needs a key with the role agent or admin, in BATON_KEY")
        }
        status => {
            let problem: Value = response.json().await.unwrap_or_default();
            bail!("the desk answered {status}. {}", printable(problem["detail"].as_str().unwrap_or_default()))
        }
    }
}
