//! An encoder's files: from a folder, the cache or a model hub.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::StatusCode;
use sha2::{Digest, Sha256};

use super::{cache, progress_bar};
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
}

pub(super) async fn files(settings: &EncoderSettings) -> Result<Files> {
    let networks = settings.file.as_deref().map_or(NETWORKS.to_vec(), |file| vec![file]);
    if let Some(folder) = &settings.folder {
        let read = |path: PathBuf| fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
        let network = networks.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        let network = network.with_context(|| format!("{} has no {}", folder.display(), networks.join(" or ")))?;
        return Ok(Files { network: read(network)?, tokenizer: read(folder.join(TOKENIZER))? });
    }
    let pinned = settings.is_default();
    let name = settings.repository.as_deref().unwrap_or(REPOSITORY);
    let revision = settings.revision.as_deref().unwrap_or(if name == REPOSITORY { REVISION } else { "main" });
    let hub = env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
    let hub = hub.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    let repository = Repository {
        url: format!("{hub}/{name}/resolve/{revision}"),
        folder: cache::folder().join("encoders").join(format!("{name}@{revision}").replace(['/', '\\'], "--")),
    };
    let both = async {
        let tokenizer = repository.first_of(&[TOKENIZER], pinned.then_some(TOKENIZER_SHA256)).await?;
        anyhow::Ok(Files {
            tokenizer,
            network: repository.first_of(&networks, pinned.then_some(NETWORK_SHA256)).await?,
        })
    };
    both.await.with_context(|| format!("cannot fetch the encoder {name}"))
}

struct Repository {
    url: String,
    folder: PathBuf,
}

impl Repository {
    async fn first_of(&self, names: &[&str], sha256: Option<&str>) -> Result<Vec<u8>> {
        let sound = |bytes: &Vec<u8>| sha256.is_none_or(|expected| hex::encode(Sha256::digest(bytes)) == expected);
        let cached = |name: &str| self.folder.join(name.replace(['/', '\\'], "--"));
        if let Some(bytes) = names.iter().find_map(|name| fs::read(cached(name)).ok().filter(sound)) {
            return Ok(bytes);
        }
        for name in names {
            let Some(bytes) = download(&format!("{}/{name}", self.url), name).await? else { continue };
            ensure!(sound(&bytes), "{name} does not have the expected checksum");
            keep(&cached(name), &bytes);
            return Ok(bytes);
        }
        bail!("the hub has no {}", names.join(" or "))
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

/// `None` if there is no such file.
async fn download(url: &str, name: &str) -> Result<Option<Vec<u8>>> {
    let client = crate::net::client_builder()
        .connect_timeout(Duration::from_secs(4))
        .read_timeout(Duration::from_secs(20))
        .build()?;
    // A mirror's URL may hold a password.
    let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    ensure!(response.status().is_success(), "the hub answered {} for {name}", response.status());
    let length = response.content_length().unwrap_or(0);
    let bar = progress_bar(format!("Fetching {name}"), length, "{bytes}/{total_bytes}");
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        bar.inc(chunk.len() as u64);
    }
    Ok(Some(bytes))
}

#[cfg(test)]
mod tests {
    use axum::{Router, routing::get};

    use super::*;

    async fn repository(folder: &Path) -> Repository {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let hub = Router::new().route("/onnx/b", get(async || "weights"));
        tokio::spawn(async { axum::serve(listener, hub).await });
        Repository { url, folder: folder.to_owned() }
    }

    #[tokio::test]
    async fn a_file_is_fetched_once_and_again_if_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let online = repository(folder.path()).await;
        let emptied = Repository { url: format!("{}/gone", online.url), folder: folder.path().to_owned() };
        let sum = hex::encode(Sha256::digest("weights"));
        assert_eq!(online.first_of(&["a", "onnx/b"], Some(&sum)).await.unwrap(), b"weights");
        assert_eq!(emptied.first_of(&["a", "onnx/b"], Some(&sum)).await.unwrap(), b"weights");

        fs::write(folder.path().join("onnx--b"), "weig").unwrap();
        assert!(emptied.first_of(&["onnx/b"], Some(&sum)).await.is_err());
        assert_eq!(online.first_of(&["onnx/b"], Some(&sum)).await.unwrap(), b"weights");
    }

    #[tokio::test]
    async fn a_wrong_checksum_keeps_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let error = repository(folder.path()).await.first_of(&["onnx/b"], Some("00")).await.unwrap_err();
        assert!(error.to_string().contains("checksum"));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
