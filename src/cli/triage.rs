//! `baton triage`: a decision for each row of a file.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use futures_util::{StreamExt, stream};

use super::{
    output::{print, unless_closed},
    tickets::ColumnArgs,
};
use crate::{
    config::Settings,
    domain::Map,
    eval::too_few_reviews,
    model::Models,
    runtime::system_clock,
    triage::{Input, Triage, Warning},
};

const AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Tickets as CSV, TSV, JSON Lines or one text a line; `-` reads standard input
    file: PathBuf,
    /// Labelled tickets that replace the desk's routes; the label `oos` marks what belongs to none
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,
    /// A random sample of real traffic with its right routes, `oos` included. Triage calibrates on it, and learns it
    #[arg(long, value_name = "FILE")]
    reviewed: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnArgs,
}

pub async fn run(args: Args, mut settings: Settings) -> Result<()> {
    let tickets = args.columns.read(&args.file, false, &settings)?;
    if let Some(examples) = &args.examples {
        settings = args.columns.desk_from(examples, &settings)?;
    }
    if let Some(reviewed) = &args.reviewed {
        args.columns.add_reviewed(reviewed, &mut settings)?;
    }
    let target = settings.triage.target_precision;
    let models = Arc::new(Models::new(&settings.models)?);
    let triage = Triage::start(Arc::new(settings), models).await?;
    let out_of_reach = triage.calibrated().and_then(|calibrated| Warning::target_out_of_reach(&calibrated, target));
    if let Some(warning) = out_of_reach.map(|warning| warning.message).or(too_few_reviews(&triage)) {
        tracing::warn!("{warning}");
    }
    triage.knowledge.until_encoded().await;
    let (context, today) = (Map::new(), system_clock()().date());
    let inputs: Vec<_> = tickets
        .iter()
        .map(|ticket| Input { text: &ticket.text, customer: None, context: &context, language: None, today })
        .collect();
    let decisions: Vec<_> = inputs.iter().map(|input| triage.decide(input)).collect();
    let mut decisions = stream::iter(decisions).buffered(AT_ONCE);
    while let Some((decision, _)) = decisions.next().await {
        if let Err(error) = print(&serde_json::to_string(&decision)?) {
            return unless_closed(Err(error));
        }
    }
    Ok(())
}
