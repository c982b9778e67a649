//! Tells from what happens after a request is completed whether it really was.

use serde_json::{Value, json};

use crate::{
    domain::{ActionTaken, Meaning, Proof, ReturnPacket},
    engine::change::Change,
};

/// `meanings` are those of the customer's next message.
pub fn note_reaction(change: &mut Change<'_>, meanings: &[Meaning]) {
    if !change.state().case.settled {
        return;
    }
    if meanings.contains(&Meaning::NotHelped) {
        change.note_comeback();
    } else if meanings.contains(&Meaning::Thank) && meanings.iter().all(Meaning::is_polite) {
        change.note_proof(Proof::Confirmed);
    }
}

/// A request has come back if an earlier one made the same write, or made a write for the same procedure and values.
pub fn note_completion(change: &mut Change<'_>, packet: &ReturnPacket) {
    let writes: Vec<Value> = packet.actions.iter().filter_map(ActionTaken::as_done).collect();
    let done = &change.state().case.outcome.done;
    if writes.is_empty() && done.is_empty() {
        return;
    }
    let has_written = !writes.is_empty();
    let hasher = &change.setup().hasher;
    let fingerprints: Vec<_> =
        writes.into_iter().chain(topic(change)).map(|it| hasher.fingerprint("done", it)).collect();
    if fingerprints.iter().any(|fingerprint| done.contains(fingerprint)) {
        change.note_comeback();
    } else if has_written {
        change.remember_as_done(fingerprints);
    }
}

/// The request's procedure, with the values that it asks for. `None` if it has no such values.
fn topic(change: &Change<'_>) -> Option<Value> {
    let request = change.state().request.as_ref()?;
    let name = request.procedure.as_ref()?;
    let subjects = change.settings().procedures.get(name)?.subjects();
    let values: Vec<_> = subjects.into_iter().filter_map(|detail| request.details.get(detail)).collect();
    (!values.is_empty()).then(|| json!([name, values]))
}
