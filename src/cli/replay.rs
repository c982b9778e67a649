//! `baton replay`: what another desk would have done with the stored conversations.

use std::{fs, path::PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{
    desk_args::{DatabaseArgs, DeskArgs},
    narration::printable,
    output::spare_other_files,
};
use crate::{
    config::Span,
    domain::Time,
    replay::replay,
    runtime::{Archive, system_clock},
    tools::Tools,
};

#[derive(clap::Args)]
#[group(id = "replay")]
#[command(mut_arg("config", |config| config.help("The edited desk's TOML file, or its folder [default: baton.toml]")))]
pub struct Args {
    #[command(flatten)]
    desk: DeskArgs,
    #[command(flatten)]
    database: DatabaseArgs,
    /// Only conversations that began then or later: 2026-03-01 (in UTC), 2026-03-01T09:00:00+01:00, or 7d for a week ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Only conversations that began before then
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write it as one page, with both sides of each conversation
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with status 1 if any conversation has changed
    #[arg(long)]
    fail_on_change: bool,
}

fn moment(text: &str) -> Result<Time, &'static str> {
    let start_of_day = || format!("{text}T00:00:00Z").parse().ok();
    let stated = text.parse::<Timestamp>().ok().or_else(start_of_day).map(|time| Time(time.as_millisecond()));
    let ago = || Span::try_from(text.to_owned()).ok().map(|span| system_clock()().minus(span.0));
    stated.or_else(ago).ok_or("give a day such as 2026-03-01, a time with its offset, or a length of time such as 7d")
}

pub async fn run(Args { mut desk, database, since, until, json, html, fail_on_change }: Args) -> anyhow::Result<()> {
    let (since, until) = (since.unwrap_or_default(), until.unwrap_or(Time(i64::MAX)));
    ensure!(since < until, "--since must be before --until");
    spare_other_files(html.as_deref())?;
    desk.default_to_this_folder();
    let settings = desk.load_idle().await?;
    Tools::check_offline(&settings)?;
    let report = replay(settings, Archive::open(&database.parse()?).await?, since, until).await?;
    let printed = if json { serde_json::to_string_pretty(&report)? } else { printable(&report.to_string()) };
    say!("{printed}")?;
    if let Some(file) = html {
        fs::write(&file, report.page()?).with_context(|| format!("cannot write {}", file.display()))?;
    }
    ensure!(!(fail_on_change && report.has_changes()), "some conversations would have gone otherwise");
    Ok(())
}
