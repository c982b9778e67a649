//! Turns a batch of commits into one statement for each table.

use std::collections::BTreeMap;

use serde_json::to_string;

use super::{
    StoreError,
    sql::{Cell, Sql, cells, sql},
};
use crate::domain::{Commit, ConversationKey, Happened, Outgoing, RecordId, State};

const MOST_ROWS: usize = 256;
pub(super) const HOUR: i64 = 3_600_000;

/// A statement, and the number of rows that it must change for the batch to stand.
type Checked = (Sql, Option<u64>);

#[derive(Default)]
struct Tables {
    created: Vec<Vec<Cell>>,
    relisted: Vec<Vec<Cell>>,
    advanced: Vec<Vec<Cell>>,
    claims: Vec<Vec<Cell>>,
    events: Vec<Vec<Cell>>,
    journal: Vec<Vec<Cell>>,
    receipts: Vec<Vec<Cell>>,
    actions: BTreeMap<(ConversationKey, i64), Vec<Cell>>,
    approvals: BTreeMap<(ConversationKey, i64), Vec<Cell>>,
    drafts: BTreeMap<(ConversationKey, i64), Vec<Cell>>,
    replay_notes: Vec<Vec<Cell>>,
    artifacts: Vec<Vec<Cell>>,
    corrections: Vec<Vec<Cell>>,
    unanswered: Vec<Vec<Cell>>,
    deliveries: Vec<Vec<Cell>>,
    lanes: BTreeMap<(ConversationKey, String), Vec<Cell>>,
    tallies: BTreeMap<(i64, &'static str, String), i64>,
    unindexed: BTreeMap<ConversationKey, Vec<Cell>>,
    deletions: Vec<Checked>,
}

pub(super) fn statements<'a>(commits: impl Iterator<Item = &'a Commit>) -> Result<Vec<Checked>, StoreError> {
    let mut tables = Tables::default();
    for commit in commits {
        tables.add_conversation(commit)?;
        tables.add_records(commit)?;
        tables.queue_for_search(commit);
    }
    Ok(tables.into_statements())
}

fn number(id: &impl RecordId) -> i64 {
    id.address().map_or(0, |address| address.number)
}

/// Most steps change none of this, and then leave the indexes alone.
fn listing(state: &State) -> impl PartialEq {
    (state.status, state.owner_name(), state.assignee(), state.priority, state.waiting_since(), &state.lease)
}

impl Tables {
    fn add_conversation(&mut self, commit: &Commit) -> Result<(), StoreError> {
        let Commit { before, state, .. } = commit;
        let mut row = cells![state.key, state.revision, to_string(state)?, state.updated_at];
        let same_deadline =
            matches!((&before.turn, &state.turn), (Some(old), Some(new)) if old.deadline == new.deadline);
        if before.revision > 0 && same_deadline && before.calls == state.calls && listing(before) == listing(state) {
            self.advanced.push(row);
            return Ok(());
        }
        let (status, priority): (&str, &str) = (state.status.into(), state.priority.into());
        row.extend(cells![
            status,
            state.owner_name(),
            priority,
            state.waiting_since(),
            state.lease.as_deref(),
            commit.due_at,
            state.assignee()
        ]);
        if before.revision == 0 {
            row.push(state.id.to_string().into());
            self.created.push(row);
        } else {
            self.relisted.push(row);
        }
        Ok(())
    }

    fn add_records(&mut self, commit: &Commit) -> Result<(), StoreError> {
        let (key, records) = (commit.state.key, &commit.records);
        for event in &records.events {
            self.events.push(cells![key, number(&event.id), event.body.name(), to_string(event)?]);
        }
        for entry in &records.journal {
            self.journal.push(cells![key, entry.number, to_string(entry)?]);
        }
        for receipt in &records.receipts {
            self.receipts.push(cells![key, receipt.key.as_str(), receipt.fingerprint.as_str(), receipt.number]);
        }
        for action in &records.actions {
            let (number, state): (i64, &str) = (number(&action.id), action.state.into());
            self.actions.insert((key, number), cells![key, number, state, to_string(action)?]);
        }
        for approval in &records.approvals {
            let (number, state): (i64, &str) = (number(&approval.id), approval.state.into());
            self.approvals.insert((key, number), cells![key, number, state, to_string(approval)?]);
        }
        for draft in &records.drafts {
            let (number, state): (i64, &str) = (number(&draft.id), draft.state.into());
            self.drafts.insert((key, number), cells![key, number, state, to_string(draft)?]);
        }
        for note in &records.replay_notes {
            self.replay_notes.push(cells![key, note.number, to_string(note)?]);
        }
        for artifact in &records.artifacts {
            self.artifacts.push(cells![key, number(&artifact.id), to_string(artifact)?]);
        }
        for correction in &records.corrections {
            self.corrections.push(cells![key, number(&correction.id), to_string(correction)?]);
        }
        for id in &records.removed_corrections {
            let removal = sql!("DELETE FROM corrections WHERE conversation = ? AND number = ?", key, number(id));
            self.deletions.push((removal, Some(1)));
        }
        for question in &records.unanswered {
            self.unanswered.push(cells![key, number(&question.id), to_string(question)?]);
        }
        for Outgoing { endpoint, number, kind, body } in &records.outgoing {
            self.deliveries.push(cells![key, endpoint.as_str(), *number, *kind, commit.now, body.as_deref()]);
            self.lanes.insert((key, endpoint.clone()), cells![key, endpoint.as_str(), commit.now]);
        }
        for action_id in &records.releases {
            self.deletions.push((sql!("DELETE FROM once_keys WHERE action_id = ?", &**action_id), None));
        }
        for claim in &records.claims {
            let lapsed =
                sql!("DELETE FROM once_keys WHERE key = ? AND expires_at <= ?", claim.key.as_str(), commit.now);
            self.deletions.push((lapsed, None));
            let expires_at = claim.within.map(|within| commit.now + within);
            self.claims.push(cells![claim.key.as_str(), &*claim.action_id, expires_at, claim.scheme_id.as_str()]);
        }
        for tally in &records.tallies {
            let hour = tally.at.unwrap_or(commit.now).0 / HOUR * HOUR;
            let sum = self.tallies.entry((hour, tally.name, tally.label.clone())).or_default();
            *sum = sum.saturating_add(tally.amount);
        }
        Ok(())
    }

    fn queue_for_search(&mut self, Commit { before, state, records, .. }: &Commit) {
        let is_indexed = |body: &Happened| matches!(body, Happened::MessageCreated(_) | Happened::TurnEnded { .. });
        if records.events.iter().any(|event| is_indexed(&event.body))
            || before.revision == 0
            || before.customer != state.customer
        {
            self.unindexed.insert(state.key, cells![state.key, state.revision, before.serial]);
        }
    }

    fn into_statements(self) -> Vec<Checked> {
        let mut statements = self.deletions;
        let mut add = |text: &str, all_must_land: bool, mut rows: Vec<Vec<Cell>>| {
            while !rows.is_empty() {
                let rest = rows.split_off(rows.len().min(MOST_ROWS));
                let expected = all_must_land.then_some(rows.len() as u64);
                statements.push((Sql::over_rows(text, rows), expected));
                rows = rest;
            }
        };
        add(
            "INSERT INTO conversations
             (key, revision, state, updated_at, status, owner, priority, waiting_since, lease, due_at, assignee, id)
             {rows} ON CONFLICT DO NOTHING",
            true,
            self.created,
        );
        add(
            "UPDATE conversations SET revision = column2, state = column3, updated_at = column4, status = column5,
             owner = column6, priority = column7, waiting_since = column8, lease = column9, due_at = column10,
             assignee = column11
             FROM ({rows}) AS next WHERE key = column1 AND revision = column2 - 1",
            true,
            self.relisted,
        );
        add(
            "UPDATE conversations SET revision = column2, state = column3, updated_at = column4
             FROM ({rows}) AS next WHERE key = column1 AND revision = column2 - 1",
            true,
            self.advanced,
        );
        add(
            "INSERT INTO once_keys (key, action_id, expires_at, scheme) {rows} ON CONFLICT DO NOTHING",
            true,
            self.claims,
        );
        add("INSERT INTO events (conversation, number, type, body) {rows}", false, self.events);
        add("INSERT INTO journal (conversation, number, body) {rows}", false, self.journal);
        add("INSERT INTO receipts (conversation, key, fingerprint, number) {rows}", false, self.receipts);
        add("INSERT INTO artifacts (conversation, number, body) {rows}", false, self.artifacts);
        add(
            "INSERT INTO deliveries (conversation, endpoint, number, type, due_at, body) {rows}",
            false,
            self.deliveries,
        );
        add(
            "INSERT INTO lanes (conversation, endpoint, due_at) {rows} ON CONFLICT DO NOTHING",
            false,
            self.lanes.into_values().collect(),
        );
        add(
            "INSERT INTO unindexed (conversation, revision, indexed_to) {rows}
             ON CONFLICT (conversation) DO UPDATE SET revision = excluded.revision",
            false,
            self.unindexed.into_values().collect(),
        );
        add("INSERT INTO corrections (conversation, number, body) {rows}", false, self.corrections);
        add("INSERT INTO unanswered_questions (conversation, number, body) {rows}", false, self.unanswered);
        add("INSERT INTO replay_notes (conversation, number, body) {rows}", false, self.replay_notes);
        for (table, rows) in [("actions", self.actions), ("approvals", self.approvals), ("drafts", self.drafts)] {
            let text = format!(
                "INSERT INTO {table} (conversation, number, state, body) {{rows}}
                 ON CONFLICT (conversation, number) DO UPDATE SET state = excluded.state, body = excluded.body"
            );
            add(&text, false, rows.into_values().collect());
        }
        add(
            "INSERT INTO tallies (hour, name, label, amount) {rows}
             ON CONFLICT (hour, name, label) DO UPDATE SET amount = tallies.amount + excluded.amount",
            false,
            self.tallies.into_iter().map(|((hour, name, label), amount)| cells![hour, name, label, amount]).collect(),
        );
        statements
    }
}
