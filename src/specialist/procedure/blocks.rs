//! Runs lists of steps: in order, once for each item, and again from a choice that the customer has changed.

use std::collections::BTreeMap;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Flow, Replay, Stop, Written};
use crate::{
    domain::{MOST_NESTING, Unparsed, json_bytes, too_deep},
    expression::{Argument, Expression},
    specialist::values::{MOST_VALUE_BYTES, items_of},
};

const MOST_ITEMS: usize = 100;
const MOST_STEPS: usize = 5_000;

/// One round of a loop. It is known by its item, so that what was chosen in it stays when another item is dropped.
pub(super) struct Round {
    pub digest: String,
    /// How many earlier items are just like it.
    pub repeat: usize,
}

/// How things stood before a step.
struct Checkpoint {
    index: usize,
    selections: usize,
    named: BTreeMap<String, Unparsed>,
}

impl<'a> Replay<'a> {
    pub(super) fn block(&mut self, steps: &'a [Written]) -> Flow {
        let (depth, rounds) = (self.rest.len(), self.rounds.len());
        let mut checkpoints: Vec<Checkpoint> = Vec::new();
        let mut index = 0;
        while let Some(step) = steps.get(index) {
            self.steps_run += 1;
            if self.steps_run > MOST_STEPS {
                return Err(self.over_limit(&format!("it can run {MOST_STEPS} steps")));
            }
            if matches!(step, Written::Choose(_) | Written::Run { .. }) || !step.blocks().is_empty() {
                checkpoints.push(Checkpoint {
                    index,
                    selections: self.selections.len(),
                    named: self.values.named.clone(),
                });
            }
            let decisions = self.decisions;
            self.rest.push(&steps[index + 1..]);
            index = match self.step(step) {
                Ok(()) => index + 1,
                Err(Stop::Reopen(place)) => {
                    checkpoints.retain(|checkpoint| checkpoint.selections <= place);
                    self.go_back_to(checkpoints.pop().ok_or(Stop::Reopen(place))?)
                }
                Err(stop) => return Err(stop),
            };
            self.rest.truncate(depth);
            self.rounds.truncate(rounds);
            self.fix_selections_if_decided_since(decisions);
        }
        Ok(())
    }

    /// Gives the step to go on with. The journal is not rewound: what is looked up again gets new entries.
    fn go_back_to(&mut self, checkpoint: Checkpoint) -> usize {
        self.selections.truncate(checkpoint.selections);
        self.values.named = checkpoint.named;
        self.withdraw_yes();
        checkpoint.index
    }

    /// A write has been tried, or turned down.
    pub(super) fn note_decision(&mut self) {
        self.decisions += 1;
        self.fix_selections_if_decided_since(self.decisions - 1);
    }

    /// Going back to any of them could run the step of that decision again.
    fn fix_selections_if_decided_since(&mut self, decisions: usize) {
        if self.decisions != decisions {
            for selection in &mut self.selections {
                selection.is_fixed = true;
            }
        }
    }

    pub(super) fn list(&self, list: &Expression) -> Flow<Vec<Value>> {
        let value = list.value(&self.scope(list.names())).map_err(|error| self.faulty(&error))?;
        items_of(value).ok_or_else(|| self.faulty(&format!("`{list}` is not a list or a table")))
    }

    pub(super) fn for_each(&mut self, list: &Expression, name: &str, steps: &'a [Written]) -> Flow {
        let items = self.list(list)?;
        if items.len() > MOST_ITEMS {
            return Err(
                self.over_limit(&format!("`for_each` takes {MOST_ITEMS} items, and `{list}` has {}", items.len()))
            );
        }
        let decisions = self.decisions;
        for (at, item) in items.iter().enumerate() {
            let digest = hex::encode(&Sha256::digest(item.to_string())[..6]);
            self.rounds.push(Round { digest, repeat: items[..at].iter().filter(|earlier| *earlier == item).count() });
            self.values.set(name, item);
            self.block(steps)?;
            self.rounds.pop();
            self.fix_selections_if_decided_since(decisions);
        }
        Ok(())
    }

    /// Each value reads the names as they were before the step.
    pub(super) fn set(&mut self, values: &BTreeMap<String, Argument>) -> Flow {
        for (name, value) in self.arguments(values)? {
            if too_deep(&value) || json_bytes(&value) > MOST_VALUE_BYTES {
                let limit = format!("`{name}` can have {MOST_VALUE_BYTES} bytes and {MOST_NESTING} levels");
                return Err(self.over_limit(&limit));
            }
            self.values.set(&name, &value);
        }
        Ok(())
    }
}
