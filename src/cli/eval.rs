//! `baton eval`: how well local triage routes labelled tickets, or the help articles answer questions.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};

use super::output::spare_other_files;
use super::{
    check::warn_of_faulty_files,
    tickets::{ColumnArgs, TicketFile},
};
use crate::{
    config::Settings,
    eval::{self, Method},
    tickets::Ticket,
};

#[derive(clap::Args)]
pub struct Args {
    /// Labelled tickets as CSV, TSV or JSON Lines; the label `oos` marks what belongs to no route.
    /// Without --examples or --desk, they are cross-validated.
    /// Or questions, with the ids of their right articles in the column `articles`
    file: PathBuf,
    /// Measure the articles in this folder, in place of the desk's
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["examples", "reviewed", "desk", "folds", "learning_curve", "target_precision", "html"])]
    articles: Option<PathBuf>,
    /// Learn the routes from these labelled tickets
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,
    /// A random sample of real traffic with its right routes, `oos` included. Triage calibrates on it, and learns it
    #[arg(long, value_name = "FILE")]
    reviewed: Option<PathBuf>,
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
    spare_other_files(args.html.as_deref())?;
    let file = TicketFile::read(&args.file)?;
    if let Some(folder) = &args.articles {
        let settings =
            settings.with_only_the_articles_in(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        warn_of_faulty_files(&settings);
        return measure_answers(&args, args.columns.questions_in(&file, &settings)?, settings).await;
    }
    let tickets = match args.columns.tickets_in(&file, true, &settings) {
        Ok(tickets) => tickets,
        Err(error) if args.columns.names_a_label_column() => return Err(error),
        Err(error) => {
            let questions = args.columns.questions_in(&file, &settings).or(Err(error))?;
            return measure_answers(&args, questions, settings).await;
        }
    };
    if let Some(examples) = &args.examples {
        settings = args.columns.desk_from(examples, &settings)?;
    }
    let has_routes = args.desk || args.examples.is_some();
    if let Some(reviewed) = &args.reviewed {
        ensure!(has_routes, "--reviewed needs routes: give --examples or --desk");
        args.columns.add_reviewed(reviewed, &mut settings)?;
    }
    let replayed = args.learning_curve.as_ref().map(|path| args.columns.read(path, true, &settings)).transpose()?;
    let method = if has_routes {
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

async fn measure_answers(args: &Args, questions: Vec<Ticket>, settings: Settings) -> Result<()> {
    let is_plain = [&args.examples, &args.reviewed, &args.learning_curve, &args.html].into_iter().all(Option::is_none);
    ensure!(
        is_plain,
        "--examples, --reviewed, --learning-curve and --html are for tickets with routes, and this file names articles"
    );
    let report = eval::measure_answers(settings, questions).await?;
    let text = if args.json { serde_json::to_string_pretty(&report)? } else { report.text() };
    Ok(say!("{text}")?)
}
