use std::{collections::BTreeMap, path::PathBuf};

use anyhow::bail;

use super::desk_args::DeskArgs;
use crate::{
    articles::Skip, channels::Channels, config::Settings, intake, model::Models, tools::Tools, triage::Warning,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    desk: DeskArgs,
    /// The same as --config [default: baton.toml if there is one here, and else the sample desk]
    file: Option<PathBuf>,
    /// Also try each model, MCP server and mail server
    #[arg(long)]
    connect: bool,
}

pub async fn run(Args { mut desk, file, connect }: Args) -> anyhow::Result<()> {
    desk.config = file.or(desk.config);
    desk.default_to_this_folder();
    let settings = desk.load_idle().await?;
    if !settings.flaws.is_empty() {
        bail!("{}", settings.flaws.join("\n"));
    }
    Tools::check_offline(&settings)?;
    let models = Models::new(&settings.models)?;
    let channels = Channels::new(&settings)?;
    let name = desk.config.map_or("The sample desk".to_owned(), |file| file.display().to_string());
    let routes: Vec<_> =
        settings.routes().iter().map(|route| format!("{} ({} examples)", route.name, route.examples.len())).collect();
    say!("{name} is valid.\n  routes: {}", routes.join(", "))?;
    say!(
        "  procedures: {}, tools: {}, models: {}",
        settings.procedures.len(),
        settings.tools.len(),
        settings.models.len()
    )?;
    for line in triage_lines(&settings).into_iter().chain(article_lines(&settings)) {
        say!("  {line}")?;
    }
    let missing = settings.missing_translations();
    if !missing.is_empty() {
        say!("  missing translations:\n    {}", missing.join("\n    "))?;
    }
    if !connect {
        return Ok(());
    }
    let mut tried = Vec::new();
    for name in settings.models.keys() {
        tried.push((format!("model {name}"), models.probe(name).await));
    }
    let tools = Tools::start(&settings).await?;
    tried.extend(tools.probe().await.into_iter().map(|(name, outcome)| (format!("MCP server {name}"), outcome)));
    tools.stop().await;
    if let Some(mailbox) = &channels.mailbox {
        let described = |(name, outcome): (&str, anyhow::Result<()>)| {
            (format!("{name} server"), outcome.map_err(|error| error.to_string()))
        };
        tried.extend(mailbox.probe().await.map(described));
    }
    for (name, outcome) in &tried {
        say!("  {name}: {}", outcome.as_ref().map_or_else(String::as_str, |()| "answers"))?;
    }
    if tried.iter().any(|(_, outcome)| outcome.is_err()) {
        bail!("not everything answers");
    }
    Ok(())
}

/// What the desk's files show of its traffic: how much is reviewed, and whether the encoder can read it.
fn triage_lines(settings: &Settings) -> Vec<String> {
    let reviewed: Vec<String> = settings.triage.reviewed.iter().map(|(text, _)| text.clone()).collect();
    let examples: Vec<String> = settings.routes().into_iter().flat_map(|route| route.examples).collect();
    let mut lines = Vec::from_iter((!reviewed.is_empty()).then(|| format!("reviewed tickets: {}", reviewed.len())));
    for (what, texts) in [("the reviewed tickets", reviewed), ("the examples", examples)] {
        let mut languages = BTreeMap::new();
        for language in texts.iter().filter_map(|text| intake::language(text)) {
            *languages.entry(language.to_owned()).or_default() += 1;
        }
        let warning = Warning::unknown_language(&settings.encoder, &languages, texts.len(), what);
        lines.extend(warning.map(|warning| format!("warning: {}", warning.message)));
    }
    lines
}

/// What was loaded from each specialist's folder, and what was skipped.
fn article_lines(settings: &Settings) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, specialist) in settings.specialists.iter().filter(|(_, it)| it.articles_folder.is_some()) {
        let passages: usize = specialist.articles.iter().map(|article| article.passages.len()).sum();
        lines.push(format!("articles of {name}: {} loaded (passages: {passages})", specialist.articles.len()));
        lines.extend(specialist.staff_articles.iter().map(|article| format!("  staff only: {}", article.id)));
    }
    let mut by_ending = BTreeMap::<_, Vec<_>>::new();
    for (file, reason) in settings.skipped_files() {
        match reason {
            Skip::OtherFormat => by_ending.entry(file.extension()).or_default().push(file),
            _ => lines.push(format!("skipped {}: {reason}", file.display())),
        }
    }
    // A help centre can have thousands of pictures.
    for files in by_ending.values() {
        let others =
            if files.len() > 1 { format!(", nor are {} more with its ending", files.len() - 1) } else { String::new() };
        lines.push(format!("skipped {}: {}{others}", files[0].display(), Skip::OtherFormat));
    }
    lines
}

/// For commands that do not list what was skipped.
pub fn warn_of_faulty_files(settings: &Settings) {
    for (file, reason) in settings.skipped_files().into_iter().filter(|(_, reason)| matches!(reason, Skip::Faulty(_))) {
        tracing::warn!("skipped {}: {reason}", file.display());
    }
}
