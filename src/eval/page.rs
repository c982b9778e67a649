//! The report as one HTML page that needs no other file.

use anyhow::Result;
use minijinja::{Environment, Value, value::Serde};
use serde::Serialize;

use super::{
    Report,
    tables::{Table, heading, remarks, tables},
};

#[derive(Serialize)]
struct Page<'a> {
    heading: String,
    notes: &'a [String],
    tables: Vec<Table>,
    plots: Vec<Plot>,
}

/// Points run from 0 to 1 on both axes, each of which has six ticks.
#[derive(Serialize)]
struct Plot {
    title: &'static str,
    caption: &'static str,
    across: Axis,
    up: Axis,
    line: Vec<[f64; 2]>,
    dots: Vec<[f64; 2]>,
    /// Dashed.
    guide: Vec<[f64; 2]>,
}

#[derive(Serialize)]
struct Axis {
    name: &'static str,
    ticks: Vec<String>,
    #[serde(skip)]
    range: (f64, f64),
}

impl Axis {
    /// Up to 100%, from a round figure under the least value.
    fn of_shares(name: &'static str, values: impl IntoIterator<Item = f64>) -> Axis {
        let least = values.into_iter().fold(1.0, f64::min);
        let from = [0.9, 0.8, 0.7, 0.5].into_iter().find(|from| *from < least).unwrap_or(0.0);
        let ticks = (0..=5).map(|tick| format!("{:.0}%", 100.0 * (from + (1.0 - from) * f64::from(tick) / 5.0)));
        Axis { name, ticks: ticks.collect(), range: (from, 1.0) }
    }

    fn of_counts(name: &'static str, most: usize) -> Axis {
        let rough = most.div_ceil(5).max(1);
        let step = rough.next_multiple_of(10_usize.pow(rough.ilog10()));
        Axis { name, ticks: (0..=5).map(|tick| (tick * step).to_string()).collect(), range: (0.0, 5.0 * step as f64) }
    }

    fn place(&self, value: f64) -> f64 {
        ((value - self.range.0) / (self.range.1 - self.range.0) * 1_000.0).round() / 1_000.0
    }
}

impl Plot {
    fn scaled(mut self) -> Plot {
        for [x, y] in self.line.iter_mut().chain(&mut self.dots).chain(&mut self.guide) {
            *x = self.across.place(*x);
            *y = self.up.place(*y);
        }
        self
    }
}

pub fn page(report: &Report) -> Result<String> {
    let plots = [Some(precision(report)), Some(calibration(report)), learning(report)];
    let plots = plots.into_iter().flatten().map(Plot::scaled).collect();
    let page = Page { heading: heading(report), notes: &remarks(report), tables: tables(report), plots };
    Ok(Environment::new().render_named_str("report.html", include_str!("report.html"), Value::from(Serde(&page)))?)
}

fn precision(report: &Report) -> Plot {
    let line: Vec<_> = report.precision_by_share.iter().map(|cut| [cut.share, cut.precision]).collect();
    let target = report.target_precision;
    Plot {
        title: "Precision against share routed",
        caption: "Routing more, surest first, costs precision. The dot is triage as it runs; the dashes are the target.",
        across: Axis::of_shares("Share routed", [0.0]),
        up: Axis::of_shares("Precision", line.iter().map(|[_, y]| *y).chain([target]).chain(report.summary.precision)),
        dots: report.summary.routed.zip(report.summary.precision).map(Into::into).into_iter().collect(),
        guide: vec![[0.0, target], [1.0, target]],
        line,
    }
}

fn calibration(report: &Report) -> Plot {
    let line: Vec<_> = report.calibration.iter().map(|bin| [bin.confidence, bin.accuracy]).collect();
    Plot {
        title: "Calibration",
        caption: "On the dashes, confidence means what it says. Above them, triage is more often right than it claims.",
        across: Axis::of_shares("Confidence", [0.0]),
        up: Axis::of_shares("Right", [0.0]),
        dots: line.clone(),
        guide: vec![[0.0, 0.0], [1.0, 1.0]],
        line,
    }
}

fn learning(report: &Report) -> Option<Plot> {
    let points = report.learning_curve.iter();
    let line: Vec<_> = points.filter_map(|point| Some([point.corrections as f64, point.summary.accuracy?])).collect();
    Some(Plot {
        title: "Learning from corrections",
        caption: "Each replayed ticket that was not routed rightly is corrected.",
        across: Axis::of_counts("Corrections", report.learning_curve.last()?.corrections),
        up: Axis::of_shares("Accuracy", line.iter().map(|[_, y]| *y)),
        dots: line.clone(),
        guide: Vec::new(),
        line,
    })
}
