//! What a run's journal says of its latest procedure: the values that it was given, and how it ended.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Run, Step, ends_request, results};
use crate::{
    domain::{Approach, CallResult, Effect, FaultKind, Item, Map, Notice, Pick, Question},
    understanding::{EarlierWords, Situation},
};

pub(super) fn begin(name: &str, details: Map) -> Step {
    Step::Record(Item::Began(Approach::Procedure { name: name.to_owned(), details }))
}

impl<'a> Run<'a> {
    /// The entries since the latest procedure, or the model, began.
    pub(super) fn latest_approach(&self) -> &[&'a Item] {
        self.items.rsplit(|item| matches!(item, Item::Began(_))).next().unwrap_or_default()
    }

    /// The latest try at a write, whatever came of it.
    pub(super) fn latest_write(&self) -> Option<&'a CallResult> {
        results(self.latest_approach()).rfind(|result| self.settings.effect_of(&result.tool) == Some(Effect::Write))
    }

    pub(super) fn has_written(&self) -> bool {
        let mut actions = results(self.latest_approach()).filter_map(|result| result.action.as_ref());
        actions.any(|action| action.effect == Effect::Write)
    }

    /// For "did it go through?" while this procedure has made no write. It may be about an earlier request's, or
    /// about what staff did by hand.
    pub(super) fn nothing_done_notice(&self) -> String {
        if let Some(said) = self.packet.staff_replies.last() {
            return self.settings.notices.about(said, Notice::StaffSaid, self.language);
        }
        let wrote_earlier = self.case_actions.iter().any(|action| action.as_done().is_some());
        self.notice(if wrote_earlier { Notice::NothingMoreWasDone } else { Notice::NothingWasDone }).to_owned()
    }

    /// Whether the latest procedure ended because the customer said no, or took the request back.
    pub(super) fn was_turned_down(&self) -> bool {
        let until_its_end = self.latest_approach().split(|item| ends_request(item)).next().unwrap_or_default();
        match until_its_end.last() {
            Some(Item::Consent { given }) => !given,
            Some(Item::Heard(heard)) => heard.refuses(),
            Some(Item::Result(result)) => {
                result.outcome.as_ref().is_err_and(|fault| fault.kind == FaultKind::Withdrawn)
            }
            _ => false,
        }
    }

    /// Each value that the procedure's details have had, oldest first, over all its tries since the last write.
    fn changes(&self, name: &str) -> Vec<(&'a String, &'a Value)> {
        let subjects = self.settings.procedures.get(name).map(|procedure| procedure.subjects()).unwrap_or_default();
        let mut changes: Vec<(&String, &Value)> = Vec::new();
        for item in &self.items {
            let details = match item {
                Item::Began(Approach::Procedure { name: begun, details }) if begun == name => {
                    // What it began without is not known, whatever an earlier try was told.
                    changes.retain(|(detail, _)| details.contains_key(*detail));
                    details
                }
                Item::Heard(heard) => &heard.details,
                Item::Began(_) => {
                    changes.clear();
                    continue;
                }
                _ => continue,
            };
            for (detail, value) in details.iter().filter(|(detail, _)| subjects.contains(detail)) {
                if changes.iter().rfind(|(known, _)| *known == detail).is_none_or(|(_, known)| *known != value) {
                    changes.push((detail, value));
                }
            }
        }
        changes
    }

    pub(super) fn values_so_far(&self, name: &str) -> Map {
        as_details(&self.changes(name))
    }

    /// Begins the procedure again without the customer's latest value, so with the one before it or with the question.
    /// `None` if there is nothing to go back to, or if that could repeat a write.
    pub(super) fn go_back(&self, name: &str) -> Option<Step> {
        let changes = self.changes(name);
        let (_, earlier) = changes.split_last()?;
        self.can_restart(name).then(|| begin(name, as_details(earlier)))
    }

    /// Begins a procedure again with all that the customer has said since it began.
    pub(super) fn restart(&self, name: &str, details: &Map) -> Option<Step> {
        let mut details = details.clone();
        for item in self.latest_approach() {
            if let Item::Heard(heard) = item {
                details.extend(heard.details.clone());
            }
        }
        self.can_restart(name).then(|| begin(name, details))
    }

    /// It cannot if that might repeat a write, or make one that the customer has just turned down.
    fn can_restart(&self, name: &str) -> bool {
        let procedure = self.settings.procedures.get(name).filter(|_| self.specialist.lists_procedure(name));
        procedure.is_some_and(|procedure| !self.has_written() && !procedure.acts_unconfirmed(self.settings))
    }

    /// The entries of the request that the procedure is working on: from the message that asked for it, over all its
    /// tries.
    fn entries_for(&self, name: &str) -> &[&'a Item] {
        let request = self.this_request();
        let is_another = |item: &&Item| match item {
            Item::Began(Approach::Procedure { name: begun, .. }) => begun != name,
            _ => matches!(item, Item::Began(_)),
        };
        let Some(other) = request.iter().rposition(is_another) else { return request };
        let first_try = (other + 1..request.len()).find(|at| matches!(request[*at], Item::Began(_))).unwrap_or(other);
        let asked = request[..first_try].iter().rposition(|item| matches!(item, Item::Said { .. }));
        &request[asked.map_or(0, |at| at + 1)..]
    }

    /// All that the customer has written for the procedure, oldest first.
    pub(super) fn words_for(&self, name: &str) -> Vec<EarlierWords<'_>> {
        let words = self.entries_for(name).iter().filter_map(|item| {
            let Item::Heard(heard) = item else { return None };
            let whole = if heard.opening { &self.packet.customer_query } else { &heard.text };
            Some(EarlierWords {
                text: heard.own_words.as_ref().unwrap_or(whole),
                is_an_answer: !heard.picks.is_empty(),
            })
        });
        words.collect()
    }

    /// What was chosen before the procedure last began again, by key.
    pub(super) fn picks_of_earlier_tries(&self, name: &str) -> BTreeMap<String, Pick> {
        let entries = self.entries_for(name);
        let earlier = &entries[..entries.len().saturating_sub(self.latest_approach().len())];
        picks(earlier).map(|pick| (pick.key.clone(), pick.clone())).collect()
    }

    pub(super) fn latest_pick(&self, key: &str) -> Option<&'a Pick> {
        picks(&self.items).rfind(|pick| pick.key == key)
    }

    /// The run's part of what the next message is read with.
    pub fn situation(&self) -> Situation {
        let began = self
            .items
            .iter()
            .rev()
            .find_map(|item| if let Item::Began(approach) = item { Some(approach) } else { None });
        let procedure = match began {
            Some(Approach::Procedure { name, .. }) if self.settings.procedures.contains_key(name) => Some(name),
            _ => None,
        };
        let said = self.last_said().map(|(text, _)| text);
        Situation {
            procedure: procedure.cloned(),
            question: self.open_question().cloned(),
            has_agreed: self.procedure().is_some() && self.latest_approach().contains(&&Item::Consent { given: true }),
            said: said.unwrap_or_default().to_owned(),
            lookups: self.lookups(),
            known: procedure.map(|name| self.values_so_far(name)).unwrap_or_default(),
            ..Situation::default()
        }
    }

    /// What the procedure last asked, unless that was for something which it has since been given.
    fn open_question(&self) -> Option<&'a Question> {
        let entries = self.latest_approach();
        let at = entries.iter().rposition(|item| matches!(item, Item::Said { .. }))?;
        let Item::Said { asked: Some(question), .. } = entries[at] else { return None };
        let answers = |item: &&Item| match (item, question) {
            (Item::Heard(heard), Question::Choice(key)) => heard.picks.iter().any(|pick| pick.key == *key),
            (Item::Heard(heard), Question::SignIn(_)) => heard.gives_a_value(),
            (Item::Heard(heard), _) => question.details().iter().any(|name| heard.details.contains_key(name)),
            _ => false,
        };
        (!entries[at..].iter().any(answers)).then_some(question)
    }
}

fn picks<'a>(items: &[&'a Item]) -> impl DoubleEndedIterator<Item = &'a Pick> {
    items.iter().flat_map(|item| match item {
        Item::Chose(pick) => std::slice::from_ref(pick),
        Item::Heard(heard) => heard.picks.as_slice(),
        _ => &[],
    })
}

fn as_details(changes: &[(&String, &Value)]) -> Map {
    changes.iter().map(|(detail, value)| ((*detail).clone(), (*value).clone())).collect()
}
