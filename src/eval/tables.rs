//! The report as tables, for the terminal and for the page.

use serde::Serialize;

use super::Report;
use crate::domain::Share;

#[derive(Serialize)]
pub(super) struct Table {
    pub title: &'static str,
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
    /// How many columns, from the left, hold words and not figures.
    pub labels: usize,
}

pub(super) fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or_else(|| "-".to_owned(), |share| format!("{:.1}%", 100.0 * share))
}

fn with_interval(share: Option<Share>) -> String {
    share.map_or("-".to_owned(), |share| share.to_string())
}

/// The warnings, and then the notes.
pub(super) fn remarks(report: &Report) -> Vec<String> {
    let warnings = report.warnings.iter().map(|warning| format!("Warning: {}", warning.message));
    warnings.chain(report.notes.iter().cloned()).collect()
}

pub(super) fn table<const N: usize>(
    title: &'static str,
    labels: usize,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Table {
    Table { title, labels, rows: [header.map(str::to_owned)].into_iter().chain(rows).map(Vec::from).collect() }
}

pub(super) fn heading(report: &Report) -> String {
    let (tickets, target) = (report.summary.tickets, percent(report.target_precision));
    format!("{tickets} tickets; {}; target precision {target}.", report.method)
}

/// Those that have any rows. The summary is first.
pub(super) fn tables(report: &Report) -> Vec<Table> {
    let summary = &report.summary;
    let on_reviewed = report.reviewed.map_or("not measured yet".to_owned(), |it| with_interval(it.precision));
    let figures = [
        ("Accuracy: the best candidate is right", percent(summary.accuracy)),
        ("Routed", percent(summary.routed)),
        ("Precision of what is routed", with_interval(report.measured_precision)),
        ("Precision on reviewed traffic, held out", on_reviewed),
        ("In scope and routed rightly", percent(summary.routed_rightly)),
        ("Out of scope and abstained", percent(summary.out_of_scope_abstained)),
        ("Routable at the target precision, with hindsight", percent(report.routable_at_target)),
        ("Calibration error", percent(report.calibration_error)),
        ("Model calls saved in a cascade", format!("{} of {}", report.model_calls_saved, summary.tickets)),
    ];
    let labelled =
        report.labelled_rightly.map(|share| ("Right label, of what is routed rightly", percent(share.value)));
    let figures = figures.into_iter().chain(labelled);
    let routes = report.routes.iter().map(|route| {
        let [a, b, c, d] = [route.precision, route.recall, route.routed_precision, route.routed_recall].map(percent);
        [route.route.clone(), route.tickets.to_string(), a, b, c, d]
    });
    let confusions =
        report.confusions.iter().map(|pair| [pair.label.clone(), pair.taken_for.clone(), pair.tickets.to_string()]);
    let bins =
        report.calibration.iter().map(|bin| [percent(bin.confidence), percent(bin.accuracy), bin.tickets.to_string()]);
    let learning = report.learning_curve.iter().map(|point| {
        let [a, b, c] = [point.summary.accuracy, point.summary.routed, point.summary.precision].map(percent);
        [point.tickets.to_string(), point.corrections.to_string(), a, b, c]
    });
    let tables = [
        table("Summary", 1, ["Measure", "Result"], figures.map(|(name, figure)| [name.to_owned(), figure])),
        table("Learning from corrections", 0, ["Replayed", "Corrections", "Accuracy", "Routed", "Precision"], learning),
        table("Most confused", 2, ["Label", "Taken for", "Tickets"], confusions),
        table("Calibration", 0, ["Confidence", "Right", "Tickets"], bins),
        table("Routes", 1, ["Route", "Tickets", "Precision", "Recall", "Routed: precision", "Routed: recall"], routes),
    ];
    tables.into_iter().filter(|table| table.rows.len() > 1).collect()
}

pub fn text(report: &Report) -> String {
    laid_out(heading(report), &remarks(report), tables(report))
}

pub(super) fn laid_out(heading: String, notes: &[String], tables: impl IntoIterator<Item = Table>) -> String {
    let mut lines = vec![heading];
    lines.extend(notes.iter().cloned());
    for table in tables {
        lines.extend([String::new(), table.title.to_owned()]);
        let width = |column: usize| table.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..table.rows[0].len()).map(width).collect();
        lines.extend(table.rows.iter().map(|row| {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                if column < table.labels { format!("  {cell:<width$}") } else { format!("  {cell:>width$}") }
            });
            cells.collect()
        }));
    }
    lines.iter().map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n")
}
