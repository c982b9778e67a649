//! The rows that a batch of commits writes to each table.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    StoreError,
    abbreviations::abbreviated,
    sql::{Cell, cells},
};
use crate::domain::{Commit, ConversationKey, Happened, Outgoing, RecordId, State, Tally};

pub(super) const HOUR: i64 = 3_600_000;

/// The rest of an `INSERT`, which takes `Tables::created`.
pub(super) const CREATE: &str = "INTO conversations
    (key, revision, state, updated_at, status, owner, priority, waiting_since, lease, due_at, assignee, id)
    ? ON CONFLICT DO NOTHING";
/// The rest of an `UPDATE`, which takes `Tables::changed`.
pub(super) const CHANGE: &str = "conversations SET revision = column2, state = column3, updated_at = column4,
    status = column5, owner = column6, priority = column7, waiting_since = column8, lease = column9, due_at = column10,
    assignee = column11 FROM (?) AS next WHERE key = column1 AND revision = column2 - 1";

const REPLACE: &str = "ON CONFLICT (conversation, number) DO UPDATE SET state = excluded.state, body = excluded.body";

pub(super) type Rows = Vec<Vec<Cell>>;

/// Rows for one table.
pub(super) struct Insert {
    /// The table, and its columns.
    pub into: &'static str,
    pub on_conflict: &'static str,
    pub rows: Rows,
}

/// Every row starts with its conversation's key.
#[derive(Default)]
pub(super) struct Tables {
    pub created: Rows,
    pub changed: Rows,
    /// After the key: the number of a correction.
    pub removed_corrections: Rows,
    /// After the key: the id of an action whose `once_per` key is free again.
    pub releases: Rows,
    /// After the key: a `once_per` key, its action's id, its expiry, its scheme, and the time of the commit.
    pub claims: Rows,
    events: Rows,
    journal: Rows,
    receipts: Rows,
    actions: Rows,
    approvals: Rows,
    drafts: Rows,
    replay_notes: Rows,
    artifacts: Rows,
    corrections: Rows,
    unanswered: Rows,
    deliveries: Rows,
    lanes: Rows,
    unindexed: Rows,
}

/// The hour in which a commit's tally counts.
pub(super) fn hour_of(tally: &Tally, commit: &Commit) -> i64 {
    tally.at.unwrap_or(commit.now).0 / HOUR * HOUR
}

/// Whether the commit leaves every column that is searched as it was. Most steps do.
pub(super) fn keeps_its_listing(Commit { before, state, .. }: &Commit) -> bool {
    fn listing(state: &State) -> impl PartialEq {
        (state.status, state.owner_name(), state.assignee(), state.priority, state.waiting_since(), &state.lease)
    }
    let same_deadline = matches!((&before.turn, &state.turn), (Some(old), Some(new)) if old.deadline == new.deadline);
    before.revision > 0 && same_deadline && before.calls == state.calls && listing(before) == listing(state)
}

fn number(id: &impl RecordId) -> i64 {
    id.address().map_or(0, |address| address.number)
}

/// For records that a commit may hold more than once. The last one counts.
fn latest<T: Serialize>(
    key: ConversationKey,
    records: &[T],
    number_and_state: impl Fn(&T) -> (i64, &'static str),
) -> Result<Rows, StoreError> {
    let by_number: BTreeMap<_, _> = records.iter().map(|record| (number_and_state(record).0, record)).collect();
    let row = |(number, record)| Ok(cells![key, number, number_and_state(record).1, abbreviated(record)?]);
    by_number.into_iter().map(row).collect()
}

impl Tables {
    pub fn add_conversation(&mut self, commit: &Commit) -> Result<(), StoreError> {
        let state = &commit.state;
        let (status, priority): (&str, &str) = (state.status.into(), state.priority.into());
        let mut row = cells![
            state.key,
            state.revision,
            abbreviated(state)?,
            state.updated_at,
            status,
            state.owner_name(),
            priority,
            state.waiting_since(),
            state.lease.as_deref(),
            commit.due_at,
            state.assignee()
        ];
        if commit.before.revision == 0 {
            row.push(Cell::from(&*state.id));
            self.created.push(row);
        } else {
            self.changed.push(row);
        }
        Ok(())
    }

    /// All but the conversation's own row and its tallies.
    pub fn add_records(&mut self, commit: &Commit) -> Result<(), StoreError> {
        let (key, records) = (commit.state.key, &commit.records);
        for event in &records.events {
            self.events.push(cells![key, number(&event.id), event.body.name(), abbreviated(event)?]);
        }
        for entry in &records.journal {
            self.journal.push(cells![key, entry.number, abbreviated(entry)?]);
        }
        for receipt in &records.receipts {
            self.receipts.push(cells![key, receipt.key.as_str(), receipt.fingerprint.as_str(), receipt.number]);
        }
        self.actions.extend(latest(key, &records.actions, |action| (number(&action.id), action.state.into()))?);
        self.approvals.extend(latest(key, &records.approvals, |held| (number(&held.id), held.state.into()))?);
        self.drafts.extend(latest(key, &records.drafts, |draft| (number(&draft.id), draft.state.into()))?);
        for note in &records.replay_notes {
            self.replay_notes.push(cells![key, note.number, abbreviated(note)?]);
        }
        for artifact in &records.artifacts {
            self.artifacts.push(cells![key, number(&artifact.id), abbreviated(artifact)?]);
        }
        for correction in &records.corrections {
            self.corrections.push(cells![key, number(&correction.id), abbreviated(correction)?]);
        }
        self.removed_corrections.extend(records.removed_corrections.iter().map(|id| cells![key, number(id)]));
        for question in &records.unanswered {
            self.unanswered.push(cells![key, number(&question.id), abbreviated(question)?]);
        }
        self.releases.extend(records.releases.iter().map(|action_id| cells![key, &**action_id]));
        for claim in &records.claims {
            let (once_key, scheme_id) = (claim.key.as_str(), claim.scheme_id.as_str());
            let expires_at = claim.within.map(|within| commit.now + within);
            self.claims.push(cells![key, once_key, &*claim.action_id, expires_at, scheme_id, commit.now]);
        }
        self.add_deliveries(commit);
        self.queue_for_search(commit);
        Ok(())
    }

    fn add_deliveries(&mut self, commit: &Commit) {
        let key = commit.state.key;
        let mut lanes = BTreeMap::new();
        for Outgoing { endpoint, number, kind, body } in &commit.records.outgoing {
            self.deliveries.push(cells![key, endpoint.as_str(), *number, *kind, commit.now, body.as_deref()]);
            lanes.insert(endpoint, cells![key, endpoint.as_str(), commit.now]);
        }
        self.lanes.extend(lanes.into_values());
    }

    fn queue_for_search(&mut self, Commit { before, state, records, .. }: &Commit) {
        let is_indexed = |body: &Happened| matches!(body, Happened::MessageCreated(_) | Happened::TurnEnded { .. });
        if records.events.iter().any(|event| is_indexed(&event.body))
            || before.revision == 0
            || before.customer != state.customer
        {
            self.unindexed.push(cells![state.key, state.revision, before.serial]);
        }
    }

    /// Takes the rows that both databases insert alike. Tables with none are left out.
    pub fn take_inserts(&mut self) -> Vec<Insert> {
        let tables = [
            ("events (conversation, number, type, body)", "", &mut self.events),
            ("journal (conversation, number, body)", "", &mut self.journal),
            ("receipts (conversation, key, fingerprint, number)", "", &mut self.receipts),
            ("artifacts (conversation, number, body)", "", &mut self.artifacts),
            ("deliveries (conversation, endpoint, number, type, due_at, body)", "", &mut self.deliveries),
            (
                "lanes (conversation, endpoint, due_at)",
                "ON CONFLICT (conversation, endpoint) DO UPDATE SET revision = lanes.revision + 1",
                &mut self.lanes,
            ),
            (
                "unindexed (conversation, revision, indexed_to)",
                "ON CONFLICT (conversation) DO UPDATE SET revision = excluded.revision",
                &mut self.unindexed,
            ),
            ("corrections (conversation, number, body)", "", &mut self.corrections),
            ("unanswered_questions (conversation, number, body)", "", &mut self.unanswered),
            ("replay_notes (conversation, number, body)", "", &mut self.replay_notes),
            ("actions (conversation, number, state, body)", REPLACE, &mut self.actions),
            ("approvals (conversation, number, state, body)", REPLACE, &mut self.approvals),
            ("drafts (conversation, number, state, body)", REPLACE, &mut self.drafts),
        ];
        let with_rows = tables.into_iter().filter(|(_, _, rows)| !rows.is_empty());
        with_rows.map(|(into, on_conflict, rows)| Insert { into, on_conflict, rows: std::mem::take(rows) }).collect()
    }
}
