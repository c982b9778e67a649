use std::path::PathBuf;

use anyhow::bail;

use super::desk_args::DeskArgs;
use crate::{model::Models, tools::Tools};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    desk: DeskArgs,
    /// The same as --config [default: baton.toml if there is one here, and else the sample desk]
    file: Option<PathBuf>,
    /// Also try each model and MCP server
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
    for (name, outcome) in &tried {
        say!("  {name}: {}", outcome.as_ref().map_or_else(String::as_str, |()| "answers"))?;
    }
    if tried.iter().any(|(_, outcome)| outcome.is_err()) {
        bail!("not everything answers");
    }
    Ok(())
}
