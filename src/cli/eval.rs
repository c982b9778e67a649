//! `baton eval`: how well local triage routes labelled tickets.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};

use super::tickets::ColumnArgs;
use crate::{
    config::Settings,
    eval::{self, Method},
};

#[derive(clap::Args)]
pub struct Args {
    /// Labelled tickets as CSV, TSV or JSON Lines; the label `oos` marks what belongs to no route.
    /// Without --examples or --desk, they are cross-validated
    file: PathBuf,
    /// Learn the routes from these labelled tickets
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,
    /// Measure the desk as it is configured
    #[arg(long, conflicts_with = "examples")]
    desk: bool,
    /// Parts to cross-validate in
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(2..), conflicts_with_all = ["examples", "desk"])]
    folds: u16,
    /// Replay these labelled tickets, correct those that are not routed rightly, and measure again as they add up
    #[arg(long, value_name = "FILE")]
    learning_curve: Option<PathBuf>,
    /// In place of the desk's triage.target_precision
    #[arg(long, value_name = "SHARE")]
    target_precision: Option<f64>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Also write a page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnArgs,
}

pub async fn run(args: Args, mut settings: Settings) -> Result<()> {
    if let Some(precision) = args.target_precision {
        ensure!(precision > 0.0 && precision < 1.0, "--target-precision must be between 0 and 1, such as 0.95");
        settings.triage.target_precision = precision;
    }
    if let Some(path) = args.html.as_ref().filter(|path| path.is_file()) {
        let is_page = path.extension().is_some_and(|extension| extension == "html" || extension == "htm");
        ensure!(is_page, "--html would overwrite {}, which is not a page", path.display());
    }
    let tickets = args.columns.read(&args.file, true, &settings)?;
    if let Some(examples) = &args.examples {
        settings = args.columns.desk_from(examples, &settings)?;
    }
    let replayed = args.learning_curve.as_ref().map(|path| args.columns.read(path, true, &settings)).transpose()?;
    let method = if args.desk || args.examples.is_some() {
        Method::Desk { replayed }
    } else {
        ensure!(replayed.is_none(), "--learning-curve needs a start: give --examples or --desk");
        Method::CrossValidation { folds: args.folds.into() }
    };
    let report = eval::measure(settings, tickets, method).await?;
    let text = if args.json { serde_json::to_string_pretty(&report)? } else { eval::text(&report) };
    say!("{text}")?;
    if let Some(path) = &args.html {
        fs::write(path, eval::page(&report)?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
