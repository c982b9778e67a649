//! What every procedure does with a message that is no answer to its question.

use super::{Flow, Replay};
use crate::{
    domain::{Heard, Meaning, Notice, Question, clip},
    specialist::{history, small_talk::about_the_bot},
};

const QUOTED_BYTES: usize = 120;

/// What comes before the question is asked again.
pub(super) enum Repair {
    /// All that led up to it.
    Repeat,
    Say(Option<String>),
    /// An apology. This alone uses up a try.
    Failure(String),
}

impl Replay<'_> {
    /// Ends this try of the procedure if the customer wants another request, an earlier value, or nothing more.
    pub(super) fn leave_for(&self, heard: &Heard) -> Flow {
        if heard.elsewhere {
            return Err(self.run.out_of_scope().into());
        }
        if let Some(other) = heard.procedure.as_deref().filter(|name| *name != self.name) {
            return Err(history::begin(other, self.values.details.clone()).into());
        }
        if let Some(step) = heard.means(&Meaning::GoBack).then(|| self.run.go_back(self.name)).flatten() {
            return Err(step.into());
        }
        if turns_down(heard) { Err(self.dropped()) } else { Ok(()) }
    }

    pub(super) fn repair(&self, heard: &Heard, purpose: &Question) -> Repair {
        let (settings, language) = (self.run.settings, self.run.language);
        let say = |notice| Repair::Say(Some(self.run.notice(notice).to_owned()));
        let is_confirmation = purpose.offer().is_some();
        let repair = |meaning: &Meaning| match meaning {
            Meaning::Condition { words } => {
                let words = words.strip_prefix("but ").or(words.strip_prefix("But ")).unwrap_or(words);
                let words = clip(words.trim_end_matches(['.', '!', ',']), QUOTED_BYTES);
                Some(Repair::Failure(settings.notices.about(&words, Notice::OnlyAsOffered, language)))
            }
            Meaning::Wait => Some(say(Notice::TakeYourTime)),
            Meaning::Why if is_confirmation => Some(say(Notice::WhyConfirming)),
            Meaning::Why => {
                let title = settings.procedures[self.name].title(language);
                Some(Repair::Say(Some(settings.notices.about(title, Notice::WhyAsking, language))))
            }
            // The list is all the help that there is, and a value is kept for its own step.
            Meaning::DontKnow | Meaning::Give { .. } | Meaning::Correct { .. }
                if matches!(purpose, Question::Choice(_)) =>
            {
                Some(Repair::Say(None))
            }
            Meaning::Repeat | Meaning::GoBack => Some(Repair::Repeat),
            Meaning::AboutTheBot => Some(Repair::Say(Some(about_the_bot(settings, language)))),
            Meaning::WhatHappened if !self.run.has_written() => Some(Repair::Say(Some(self.run.nothing_done_notice()))),
            // The engine has answered the question, or kept the request.
            Meaning::Ask { .. } | Meaning::Request { .. } => Some(Repair::Say(None)),
            _ => None,
        };
        let apology = if is_confirmation { Notice::YesOrNo } else { Notice::NotUnderstood };
        match heard.meanings.iter().find_map(repair) {
            Some(repair) => repair,
            None if heard.is_only_yes_or_courtesy() => Repair::Say(None),
            None => Repair::Failure(self.run.notice(apology).to_owned()),
        }
    }
}

/// "No, wait" and "no, the first one" do not.
pub fn turns_down(heard: &Heard) -> bool {
    let hesitates = [Meaning::Wait, Meaning::GoBack, Meaning::DontKnow].iter().any(|meaning| heard.means(meaning));
    (heard.refuses() || heard.means(&Meaning::Bye)) && !hesitates
}
