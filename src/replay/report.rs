//! What a replay has found, as JSON and as text.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    attempt::{Exchange, Outcome, Stop},
    conduct::{Difference, Kind},
};
use crate::{
    domain::{ConversationId, Happened, Time, add_once},
    runtime::Record,
};

/// How many of the conversations that share a finding are named in the text.
const NAMED: usize = 5;

#[derive(Serialize)]
pub struct Report {
    desk_version: String,
    /// How many were replayed.
    conversations: usize,
    pub(super) changed: Vec<Changed>,
    incomplete: Vec<Incomplete>,
    /// How many used a model's answers from a format that did not keep what the model was asked.
    assumed: usize,
}

/// A conversation that would have gone otherwise.
#[derive(Serialize)]
pub struct Changed {
    conversation_id: ConversationId,
    created_at: Time,
    /// Those that it ran under. Empty if an earlier version of Baton stored it.
    recorded_desk_versions: Vec<String>,
    /// The gravest first. Empty if it leaves the record before anything differs.
    kinds: Vec<Kind>,
    /// Why it leaves the record in the last of its `exchanges`, if it does.
    stopped: Option<String>,
    exchanges: Vec<Exchange>,
}

/// A conversation that no desk can be compared on to its end.
#[derive(Serialize)]
pub struct Incomplete {
    conversation_id: ConversationId,
    reason: String,
}

pub struct Verdict {
    finding: Option<Result<Changed, Incomplete>>,
    has_assumed: bool,
}

impl Verdict {
    pub fn incomplete(conversation_id: ConversationId, reason: String) -> Verdict {
        Verdict { finding: Some(Err(Incomplete { conversation_id, reason })), has_assumed: false }
    }

    pub fn of(record: &Record, Outcome { exchanges, stop, has_assumed, .. }: Outcome) -> Verdict {
        let conversation_id = record.state.id.clone();
        let differences = exchanges.iter().flat_map(|exchange| &exchange.differences);
        let mut kinds: Vec<Kind> = differences.map(|difference| difference.kind).collect();
        kinds.sort();
        kinds.dedup();
        let stopped = match stop {
            None if kinds.is_empty() => return Verdict { finding: None, has_assumed },
            Some(Stop::Incomplete(reason)) if kinds.is_empty() => {
                return Verdict { has_assumed, ..Verdict::incomplete(conversation_id, reason) };
            }
            Some(Stop::LeavesTheRecord(reason) | Stop::Incomplete(reason)) => Some(reason),
            None => None,
        };
        let mut recorded_desk_versions = Vec::new();
        for event in &record.events {
            if let Happened::TurnEnded { basis, .. } = &event.body {
                basis.desk_versions.iter().for_each(|version| add_once(&mut recorded_desk_versions, version));
            }
        }
        let created_at = record.state.created_at;
        let changed = Changed { conversation_id, created_at, recorded_desk_versions, kinds, stopped, exchanges };
        Verdict { finding: Some(Ok(changed)), has_assumed }
    }
}

impl Report {
    pub(super) fn new(desk_version: &str) -> Report {
        Report {
            desk_version: desk_version.to_owned(),
            conversations: 0,
            changed: Vec::new(),
            incomplete: Vec::new(),
            assumed: 0,
        }
    }

    pub(super) fn add(&mut self, Verdict { finding, has_assumed }: Verdict) {
        self.conversations += 1;
        self.assumed += usize::from(has_assumed);
        match finding {
            Some(Ok(changed)) => self.changed.push(changed),
            Some(Err(incomplete)) => self.incomplete.push(incomplete),
            None => {}
        }
    }

    pub(super) fn with_writes_first(mut self) -> Report {
        self.changed.sort_by_key(|changed| (changed.kinds.is_empty(), changed.kinds.first().copied()));
        self
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// A sentence a line.
    pub(super) fn summary(&self) -> Vec<String> {
        let Report { desk_version, conversations, changed, incomplete, assumed } = self;
        let mut lines =
            vec![format!("{conversations} replayed through desk {desk_version}: {} changed.", changed.len())];
        let mut count = |number: usize, what: &str| lines.extend((number > 0).then(|| format!("{number} {what}.")));
        for kind in <Kind as strum::VariantArray>::VARIANTS {
            let differing = changed.iter().filter(|changed| changed.kinds.contains(kind));
            count(differing.count(), &format!("with another {kind}"));
        }
        count(
            changed.iter().filter(|changed| changed.stopped.is_some()).count(),
            "stopped where the record ends for them",
        );
        count(incomplete.len(), "could not be replayed to the end");
        count(
            *assumed,
            "used a model's answers from before Baton kept their input, so an edit of a prompt does not show",
        );
        lines
    }
}

/// Each finding once, with the conversations that have it. The most common is first.
fn grouped<'a, T: Ord>(findings: impl Iterator<Item = (T, &'a ConversationId)>) -> Vec<(T, String)> {
    let mut groups = BTreeMap::<T, Vec<&str>>::new();
    for (finding, id) in findings {
        groups.entry(finding).or_default().push(id);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.iter_mut().for_each(|(_, ids)| ids.dedup());
    groups.sort_by_key(|(_, ids)| Reverse(ids.len()));
    let named = |ids: Vec<&str>| match ids.split_at_checked(NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => ids.join(", "),
    };
    groups.into_iter().map(|(finding, ids)| (finding, named(ids))).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |deeds: &[String]| {
            if deeds.is_empty() { "nothing".to_owned() } else { deeds.join("\n").replace('\n', "\n       ") }
        };
        let mut differences = grouped(self.changed.iter().flat_map(|changed| {
            let differences = changed.exchanges.iter().flat_map(|exchange| &exchange.differences);
            differences.map(|difference| (difference, &changed.conversation_id))
        }));
        differences.sort_by_key(|(difference, _)| difference.kind);
        for (Difference { kind, was, now }, ids) in differences {
            writeln!(f, "{kind} in {ids}\n  was  {}\n  now  {}\n", side(was), side(now))?;
        }
        let stops = self.changed.iter().filter_map(|it| Some((it.stopped.as_ref()?, &it.conversation_id)));
        for (reason, ids) in grouped(stops) {
            writeln!(f, "stopped in {ids}\n  {reason}\n")?;
        }
        for (reason, ids) in grouped(self.incomplete.iter().map(|it| (&it.reason, &it.conversation_id))) {
            writeln!(f, "incomplete in {ids}\n  {reason}\n")?;
        }
        f.write_str(&self.summary().join("\n"))
    }
}
