//! An encoder's files: from a folder, the cache or a model hub.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::{
    cache, progress_bar,
    recipe::{POOLING_FILE, PROMPTS_FILE},
};
use crate::config::EncoderSettings;

const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const NETWORK_SHA256: &str = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1";
const TOKENIZER_SHA256: &str = "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0";

const TOKENIZER: &str = "tokenizer.json";
/// Where encoders usually keep their network, int8 first.
const NETWORKS: [&str; 4] = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];

pub(super) struct Files {
    pub network: Vec<u8>,
    pub tokenizer: Vec<u8>,
    /// Empty if the encoder has no such file.
    pub pooling: Vec<u8>,
    /// Likewise.
    pub prompts: Vec<u8>,
}

pub(super) async fn files(settings: &EncoderSettings) -> Result<Files> {
    let networks = settings.file.as_deref().map_or(NETWORKS.to_vec(), |file| vec![file]);
    if let Some(folder) = &settings.folder {
        return files_in(folder, &networks);
    }
    let pinned = settings.is_default();
    let name = settings.repository.as_deref().unwrap_or(REPOSITORY);
    let revision = settings.revision.as_deref().unwrap_or(if name == REPOSITORY { REVISION } else { "main" });
    let hub = env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
    let hub = hub.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    let repository = Repository {
        url: format!("{hub}/{name}/resolve/{revision}"),
        folder: cache::folder().join("encoders").join(format!("{name}@{revision}").replace(['/', '\\'], "--")),
        // The default encoder is public, and a token that has expired would be refused even there.
        token: env::var("HF_TOKEN").ok().filter(|token| name != REPOSITORY && !token.is_empty()).map(Into::into),
    };
    let all = async {
        let tokenizer = repository.first_of(&[TOKENIZER], pinned.then_some(TOKENIZER_SHA256)).await?;
        let network = repository.first_of(&networks, pinned.then_some(NETWORK_SHA256)).await?;
        let mut files = Files { network, tokenizer, pooling: Vec::new(), prompts: Vec::new() };
        if name != REPOSITORY {
            files.pooling = repository.optional(POOLING_FILE).await;
            files.prompts = repository.optional(PROMPTS_FILE).await;
        }
        anyhow::Ok(files)
    };
    all.await.with_context(|| format!("cannot fetch the encoder {name}"))
}

fn files_in(folder: &Path, networks: &[&str]) -> Result<Files> {
    let read = |name: &str, is_optional: bool| match fs::read(folder.join(name)) {
        Err(error) if is_optional && error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", folder.join(name).display())),
    };
    let network = networks.iter().find(|name| folder.join(name).is_file());
    let network = network.with_context(|| format!("{} has no {}", folder.display(), networks.join(" or ")))?;
    Ok(Files {
        network: read(network, false)?,
        tokenizer: read(TOKENIZER, false)?,
        pooling: read(POOLING_FILE, true)?,
        prompts: read(PROMPTS_FILE, true)?,
    })
}

struct Repository {
    url: String,
    folder: PathBuf,
    token: Option<SecretString>,
}

impl Repository {
    async fn first_of(&self, names: &[&str], sha256: Option<&str>) -> Result<Vec<u8>> {
        let sound = |bytes: &Vec<u8>| sha256.is_none_or(|expected| hex::encode(Sha256::digest(bytes)) == expected);
        if let Some(bytes) = names.iter().find_map(|name| fs::read(self.cached(name)).ok().filter(sound)) {
            return Ok(bytes);
        }
        for name in names {
            let Some(bytes) = self.download(name).await? else { continue };
            ensure!(sound(&bytes), "{name} does not have the expected checksum");
            keep(&self.cached(name), &bytes);
            return Ok(bytes);
        }
        bail!("the hub has no {}", names.join(" or "))
    }

    /// Empty if the hub has no such file. That is kept too, so that the next start need not ask.
    async fn optional(&self, name: &str) -> Vec<u8> {
        if let Ok(bytes) = fs::read(self.cached(name)) {
            return bytes;
        }
        match self.download(name).await.map(Option::unwrap_or_default) {
            Ok(bytes) => {
                keep(&self.cached(name), &bytes);
                bytes
            }
            Err(error) => {
                tracing::warn!("cannot fetch the encoder's {name}: {error:#}. It is used without until the next start");
                Vec::new()
            }
        }
    }

    fn cached(&self, name: &str) -> PathBuf {
        self.folder.join(name.replace(['/', '\\'], "--"))
    }

    /// `None` if there is no such file.
    async fn download(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let client = crate::net::client_builder()
            .connect_timeout(Duration::from_secs(4))
            .read_timeout(Duration::from_secs(20))
            .build()?;
        let mut request = client.get(format!("{}/{name}", self.url));
        if let Some(token) = &self.token {
            // The client drops it when the hub redirects to another host.
            request = request.bearer_auth(token.expose_secret());
        }
        // A mirror's URL may hold a password.
        let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let status = response.status();
        ensure!(
            ![StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status),
            "the hub answered {status} for {name}. Check the name; a private repository needs a token in HF_TOKEN"
        );
        ensure!(status.is_success(), "the hub answered {status} for {name}");
        let length = response.content_length().unwrap_or(0);
        let bar = progress_bar(format!("Fetching {name}"), length, "{bytes}/{total_bytes}");
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            bytes.extend_from_slice(&chunk);
            bar.inc(chunk.len() as u64);
        }
        Ok(Some(bytes))
    }
}

fn keep(path: &Path, bytes: &[u8]) {
    if let Err(error) = cache::write_atomically(path, bytes) {
        tracing::warn!(
            "cannot write {}: {error}. Every start will fetch it; set BATON_CACHE_DIR to a writable folder",
            path.display()
        );
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, http::HeaderMap, routing::get};

    use super::*;

    async fn repository(folder: &Path) -> Repository {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let private = async |headers: HeaderMap| match headers.get("authorization") {
            Some(token) if token == "Bearer hf_secret" => Ok("private weights"),
            _ => Err(StatusCode::UNAUTHORIZED),
        };
        let hub = Router::new().route("/onnx/b", get(async || "weights")).route("/private", get(private));
        tokio::spawn(async { axum::serve(listener, hub).await });
        Repository { url, folder: folder.to_owned(), token: None }
    }

    #[tokio::test]
    async fn a_file_is_fetched_once_and_again_if_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let online = repository(folder.path()).await;
        let emptied = Repository { url: format!("{}/gone", online.url), folder: folder.path().to_owned(), token: None };
        let sum = hex::encode(Sha256::digest("weights"));
        assert_eq!(online.first_of(&["a", "onnx/b"], Some(&sum)).await.unwrap(), b"weights");
        assert_eq!(emptied.first_of(&["a", "onnx/b"], Some(&sum)).await.unwrap(), b"weights");

        fs::write(folder.path().join("onnx--b"), "weig").unwrap();
        assert!(emptied.first_of(&["onnx/b"], Some(&sum)).await.is_err());
        assert_eq!(online.first_of(&["onnx/b"], Some(&sum)).await.unwrap(), b"weights");
    }

    #[tokio::test]
    async fn a_private_repository_needs_its_token() {
        let folder = tempfile::tempdir().unwrap();
        let mut hub = repository(folder.path()).await;
        assert!(hub.first_of(&["private"], None).await.unwrap_err().to_string().contains("HF_TOKEN"));
        hub.token = Some("hf_secret".into());
        assert_eq!(hub.first_of(&["private"], None).await.unwrap(), b"private weights");
    }

    #[tokio::test]
    async fn an_absent_file_is_remembered_but_a_failed_fetch_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let hub = repository(folder.path()).await;
        assert_eq!(hub.optional("onnx/b").await, b"weights");
        assert!(hub.optional("absent").await.is_empty() && hub.cached("absent").exists());
        assert!(hub.optional("private").await.is_empty() && !hub.cached("private").exists());
    }

    #[tokio::test]
    async fn a_wrong_checksum_keeps_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let error = repository(folder.path()).await.first_of(&["onnx/b"], Some("00")).await.unwrap_err();
        assert!(error.to_string().contains("checksum"));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
