//! The flags that say which desk and which database.

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde_json::json;
use tempfile::TempDir;
use tokio::task::block_in_place;

use crate::{
    config::{self, Api, ModelSettings, Settings, Source},
    domain::OwnerKind,
    model,
    runtime::{Database, Keys},
    sample::{self, Sample},
};

/// The name in `[models]` of the model that `--model-url` adds.
const FLAG_MODEL: &str = "default";

#[derive(clap::Args)]
pub struct DeskArgs {
    /// The desk's TOML file, or its folder [default: the built-in sample desk]
    #[arg(long, env = "BATON_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Give triage, and every worker that has no model, the one at this URL. Its key is read from BATON_MODEL_KEY
    #[arg(long, env = "BATON_MODEL_URL", value_name = "URL", hide_env_values = true)]
    model_url: Option<String>,
    /// That model's name [default: the first that the server lists]
    #[arg(long, env = "BATON_MODEL_NAME", value_name = "NAME")]
    model_name: Option<String>,
    /// The API that it speaks
    #[arg(long, env = "BATON_MODEL_API", value_name = "API", default_value = "openai-chat")]
    model_api: Api,
}

impl DeskArgs {
    /// For the commands that work on the desk being edited.
    pub fn default_to_this_folder(&mut self) {
        self.config = self.config.take().or_else(|| Some(PathBuf::from("baton.toml")).filter(|here| here.exists()));
    }

    pub fn source(&self) -> Source {
        match &self.config {
            Some(folder) if folder.is_dir() => Source::file(folder.join("baton.toml")),
            Some(file) => Source::file(file),
            None => Source::embedded(&sample::DESK),
        }
    }

    /// Also tells for which sample, if any, the desk's tools call the back office, which is to be at `office_url`.
    pub async fn load(&self, source: &Source, office_url: &str) -> anyhow::Result<(Settings, Option<Sample>)> {
        let uses_office = AtomicBool::new(false);
        let variable = |name: &str| match std::env::var(name) {
            Err(_) if name == sample::OFFICE_VARIABLE => {
                uses_office.store(true, Ordering::Relaxed);
                Some(office_url.to_owned())
            }
            value => value.ok(),
        };
        let mut settings = block_in_place(|| config::load(source, &variable))?;
        if let Some(url) = self.model_url.as_deref().filter(|url| !url.is_empty()) {
            settings.models.insert(FLAG_MODEL.to_owned(), self.model(url).await?);
            let workers = settings.specialists.values_mut().filter(|specialist| specialist.kind == OwnerKind::Worker);
            for model in workers.map(|worker| &mut worker.model).chain([&mut settings.triage.model]) {
                model.get_or_insert_with(|| FLAG_MODEL.to_owned());
            }
        }
        let sample = uses_office.into_inner().then(|| Sample::called_by(&settings, office_url));
        Ok((settings, sample))
    }

    /// For commands that call no tools.
    pub async fn load_idle(&self) -> anyhow::Result<Settings> {
        if self.config.is_none() && Path::new("baton.toml").exists() {
            tracing::warn!("this uses the built-in sample desk; for the one here, give --config baton.toml");
        }
        Ok(self.load(&self.source(), "http://sample-office.invalid").await?.0)
    }

    async fn model(&self, url: &str) -> anyhow::Result<ModelSettings> {
        let key = std::env::var("BATON_MODEL_KEY").ok().filter(|key| !key.is_empty());
        let given = json!({"api": "openai-chat", "base_url": url, "name": "", "api_key": key});
        let mut settings =
            ModelSettings { api: self.model_api, ..serde_json::from_value(given).context("--model-url")? };
        settings.name = match self.model_name.clone().filter(|name| !name.is_empty()) {
            Some(name) => name,
            None => model::first_listed(&settings).await.context("check --model-url, or give --model-name")?,
        };
        Ok(settings)
    }
}

#[derive(clap::Args)]
pub struct DatabaseArgs {
    /// sqlite://FILE or postgres://USER:PASSWORD@HOST/NAME
    #[arg(
        long,
        env = "BATON_DATABASE",
        value_name = "URL",
        default_value = "sqlite://baton.db",
        hide_env_values = true
    )]
    database: String,
}

impl DatabaseArgs {
    pub fn parse(&self) -> anyhow::Result<Database> {
        Database::parse(&self.database)
    }

    pub async fn open_keys(&self, must_exist: bool) -> anyhow::Result<Keys> {
        let database = self.parse()?;
        if let Some(file) = database.file().filter(|file| !file.exists()) {
            ensure!(!must_exist, "there is no database at {}", file.display());
            eprintln!("Creating the database {}.", std::path::absolute(file)?.display());
        }
        Keys::open(&database).await
    }
}

/// A database that goes when its folder is dropped.
pub fn throwaway_database() -> anyhow::Result<(TempDir, Database)> {
    let folder = TempDir::with_prefix("baton-").context("cannot make a temporary folder")?;
    let file = folder.path().join("baton.db");
    let file = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    Ok((folder, Database::parse(&format!("sqlite:{file}"))?))
}
