//! The step `choose`: takes what the customer has said, and asks about the rest.

use serde_json::Value;

use super::{Flow, Replay, Step, Stop, asking::MOST_ASKS, repairs::turns_down};
use crate::{
    config::Choosing,
    domain::{Choice, Item, Meaning, Notice, Pick, Question},
    understanding::{self, Replaced, Selection},
};

const MOST_LISTED: usize = 20;
const MOST_REASONS: usize = 3;

enum Answer {
    Picked,
    /// The detail of `or_for`.
    GivenInstead,
    No,
}

impl<'a> Replay<'a> {
    pub(super) fn choose(&mut self, choosing: &'a Choosing) -> Flow {
        if self.take_detail_instead(choosing) {
            return Ok(());
        }
        let selection = self.selection(choosing)?;
        let key = selection.pick.key.clone();
        self.take_what_was_said(&selection)?;
        self.selections.push(selection);
        for _ in 0..MOST_ASKS {
            let selection = self.take_pick(choosing, &key)?;
            let open = selection.open_options();
            if selection.pick.is_settled() {
                self.name_chosen(choosing, &selection);
                return Ok(());
            }
            if open.is_empty() {
                let why = format!("There is nothing to choose from in `{}`.", choosing.from);
                let steps = choosing.if_none.as_ref().ok_or_else(|| self.blocked(&why))?;
                self.name_chosen(choosing, &selection);
                return self.block(steps);
            }
            let lines = open.iter().take(MOST_LISTED).enumerate().map(|(at, it)| format!("\n{}. {}", at + 1, it.label));
            let mut question = self.render_text(&choosing.question)? + &lines.collect::<String>();
            if open.len() > MOST_LISTED {
                let more = (open.len() - MOST_LISTED).to_string();
                question = format!(
                    "{question}\n{}",
                    self.run.settings.notices.about(&more, Notice::MoreOptions, self.run.language)
                );
            }
            self.note_listed(open.iter().take(MOST_LISTED).map(|option| option.id.clone()).collect());
            match self.ask_to_choose(choosing, &question, &key)? {
                Answer::Picked => {}
                Answer::GivenInstead => {
                    self.selections.pop();
                    self.take_detail_instead(choosing);
                    return Ok(());
                }
                Answer::No => {
                    self.name_chosen(choosing, &selection);
                    return self.block(choosing.if_no.as_deref().unwrap_or_default());
                }
            }
        }
        Err(self.over_limit(&format!("the customer was asked {MOST_ASKS} times to choose `{}`", choosing.name)))
    }

    /// Tells whether the customer has given the detail of `or_for`. If they give it later, that is a correction.
    fn take_detail_instead(&mut self, choosing: &Choosing) -> bool {
        let Some(name) = &choosing.or_for else { return false };
        let value = self.values.details.get(name).cloned().unwrap_or_default();
        self.values.set(name, &value);
        self.values.set(&choosing.name, &Value::Null);
        self.answers.insert(name.clone(), value.clone());
        !value.is_null()
    }

    fn selection(&self, choosing: &Choosing) -> Flow<Selection> {
        let rounds = self.rounds.iter().map(|round| format!("/{}.{}", round.digest, round.repeat));
        let mut key = choosing.name.clone() + &rounds.collect::<String>();
        while self.selections.iter().any(|earlier| earlier.pick.key == key) {
            key.push('*');
        }
        let options = self.options(choosing)?;
        Ok(Selection {
            name: choosing.name.clone(),
            many: choosing.many,
            has_name_lists: options.first().is_some_and(|first| self.has_name_list(choosing, first)),
            options,
            replaces: self.replaced(choosing)?,
            or_for: choosing.or_for.clone(),
            pick: Pick { key, ..Pick::default() },
            ..Selection::default()
        })
    }

    fn replaced(&self, choosing: &Choosing) -> Flow<Option<Replaced>> {
        let Some(source) = &choosing.instead_of else { return Ok(None) };
        let value = source.value(&self.scope(source.names())).map_err(|error| self.faulty(&error))?;
        // Of two that are alike, the second round of a loop is about the second.
        let repeat = self.rounds.last().map_or(0, |round| round.repeat);
        let chosen_as = self.selections.iter().rev().find_map(|earlier| {
            let mut alike = earlier.chosen().filter(|option| option.value == value);
            let option = alike.clone().nth(repeat).or(alike.next())?;
            Some((earlier.pick.key.clone(), option.id.clone()))
        });
        Ok(Some(Replaced { current: self.as_replaced(choosing, &value)?, chosen_as }))
    }

    /// The request's words are read once, and what they chose is journalled.
    fn take_what_was_said(&mut self, selection: &Selection) -> Flow {
        let key = &selection.pick.key;
        let still_fits =
            |pick: &Pick| pick.chosen.iter().chain(&pick.undecided).all(|id| selection.option(id).is_some());
        if self.picks.get(key).is_some_and(still_fits) {
            return Ok(());
        }
        match self.ahead.split_first() {
            Some((Item::Chose(pick), rest)) if pick.key == *key && still_fits(pick) => {
                self.ahead = rest;
                self.picks.insert(key.clone(), pick.clone());
                Ok(())
            }
            Some(_) => Err(self.changed()),
            None => {
                let (words, last_time) = (self.run.words_for(self.name), self.run.latest_pick(key));
                let pick = understanding::pick_unasked(selection, &self.selections, &words, last_time);
                Err(Step::Record(Item::Chose(pick)).into())
            }
        }
    }

    /// Brings the latest word into the open selection, and tells the customer of what cannot be had.
    fn take_pick(&mut self, choosing: &Choosing, key: &str) -> Flow<Selection> {
        let mut selection = self.selections.pop().unwrap_or_default();
        let mut pick = self.picks.remove(key).unwrap_or_default();
        let is_offered = |id: &String| selection.option(id).is_some_and(|option| option.is_offered);
        pick.rejected.extend(pick.chosen.extract_if(.., |id| !is_offered(id)));
        if std::mem::take(&mut pick.is_missing) {
            self.outbox.push(self.run.notice(Notice::NoneFits).to_owned());
        }
        let rejected = std::mem::take(&mut pick.rejected);
        let rejected = selection.options.iter().filter(|option| rejected.contains(&option.id));
        for (rejection, option) in choosing.rejection.iter().cycle().zip(rejected.take(MOST_REASONS)) {
            let reason = self.why_rejected(rejection, &option.value)?;
            if !self.outbox.contains(&reason) {
                self.outbox.push(reason);
            }
        }
        self.picks.insert(key.to_owned(), pick.clone());
        selection.pick = pick;
        self.selections.push(selection.clone());
        Ok(selection)
    }

    /// A position such as "the second" is of the latest list alone.
    fn note_listed(&mut self, ids: Vec<String>) {
        for selection in &mut self.selections {
            selection.listed.clear();
        }
        if let Some(open) = self.selections.last_mut() {
            open.listed = ids;
        }
    }

    pub(super) fn listed_buttons(&self) -> Vec<Choice> {
        let Some(open) = self.selections.last() else { return Vec::new() };
        open.listed.iter().filter_map(|id| Some(Choice::saying(&open.option(id)?.label))).collect()
    }

    fn ask_to_choose(&mut self, choosing: &Choosing, question: &str, key: &str) -> Flow<Answer> {
        self.question(question, &Question::Choice(key.to_owned()), None, |replay, heard| {
            if choosing.or_for.as_ref().is_some_and(|name| heard.details.contains_key(name)) {
                return Ok(Some(Answer::GivenInstead));
            }
            if replay.ahead.is_empty() && replay.is_corrected() {
                replay.restart()?;
            }
            if heard.picks.iter().any(|pick| pick.key == key) {
                return Ok(Some(Answer::Picked));
            }
            let declines = turns_down(heard) && !heard.means(&Meaning::Bye) && !heard.elsewhere;
            Ok((choosing.if_no.is_some() && declines).then_some(Answer::No))
        })
    }

    fn name_chosen(&mut self, choosing: &Choosing, selection: &Selection) {
        let mut chosen = selection.chosen().map(|option| option.value.clone());
        let value = if choosing.many { chosen.collect() } else { chosen.next().unwrap_or_default() };
        self.values.set(&choosing.name, &value);
    }

    /// Goes back to the first choice that the customer has changed. `open` is the question that they were answering.
    pub(super) fn reopen_if_changed(&self, open: Option<&Question>) -> Flow {
        let is_changed = |selection: &Selection| {
            let key = &selection.pick.key;
            let is_open = matches!(open, Some(Question::Choice(asked)) if asked == key);
            !selection.is_fixed
                && !is_open
                && self.picks.get(key).is_some_and(|pick| pick.differs_from(&selection.pick))
        };
        self.selections.iter().position(is_changed).map_or(Ok(()), |place| Err(Stop::Reopen(place)))
    }
}
