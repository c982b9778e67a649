//! Answers what asks for no work: a greeting, thanks, "are you a bot?", "did it go through?".

use super::{Run, Step, results};
use crate::{
    config::Settings,
    domain::{FaultKind, Item, Meaning, Notice, OwnerKind, Report, ReturnStatus},
};

const MOST_ABILITIES: usize = 12;

pub struct SmallTalk {
    pub reply: String,
    /// The customer wants nothing more.
    pub ends_request: bool,
}

/// The reply that needs nothing of the conversation. `None` if the meanings ask for more than small talk.
pub fn small_talk(settings: &Settings, meanings: &[Meaning], language: Option<&str>) -> Option<SmallTalk> {
    use Meaning::{AboutTheBot, Agree, Bye, Decline, Greet, Thank, Wait, Withdraw};
    if !meanings
        .iter()
        .all(|meaning| matches!(meaning, AboutTheBot | Agree | Bye | Decline | Greet | Thank | Wait | Withdraw))
    {
        return None;
    }
    let means = |meaning| meanings.contains(&meaning);
    if means(AboutTheBot) {
        return Some(SmallTalk { reply: about_the_bot(settings, language), ends_request: false });
    }
    let in_order = [
        (means(Wait), Notice::TakeYourTime, false),
        (means(Bye), Notice::Goodbye, true),
        (means(Thank), Notice::YouAreWelcome, true),
        (means(Withdraw) || means(Decline), Notice::Dropped, true),
        (means(Greet), Notice::Greeting, false),
        (means(Agree), Notice::GoAhead, false),
    ];
    let (_, notice, ends_request) = in_order.into_iter().find(|(applies, ..)| *applies)?;
    Some(SmallTalk { reply: settings.notices.text(notice, language).to_owned(), ends_request })
}

/// The truth, and what the desk can do: its procedures, or if it has none, what its own bots are for.
pub(super) fn about_the_bot(settings: &Settings, language: Option<&str>) -> String {
    let mut abilities: Vec<&str> =
        settings.offered_procedures().map(|(.., procedure)| procedure.title(language)).collect();
    if abilities.is_empty() {
        let workers = settings.specialists.values().filter(|each| each.kind == OwnerKind::Worker && !each.internal);
        abilities = workers.map(|worker| worker.description.trim()).collect();
    }
    let list: Vec<String> = abilities.iter().take(MOST_ABILITIES).map(|ability| format!("- {ability}")).collect();
    let truth = settings.notices.text(Notice::AboutTheBot, language);
    if list.is_empty() {
        return truth.to_owned();
    }
    format!("{truth}\n\n{}", settings.notices.about(&list.join("\n"), Notice::Abilities, language))
}

impl Run<'_> {
    pub(super) fn small_talk(&self) -> Option<Step> {
        if !self.answers_customer() || self.has_an_excerpt() {
            return None;
        }
        let meanings: Vec<Meaning> = self.heard().flat_map(|heard| heard.meanings.clone()).collect();
        // A stray yes may answer the question of a request that was set aside.
        if meanings == [Meaning::Agree] && !self.packet.open_requests.is_empty() {
            return Some(self.out_of_scope());
        }
        let SmallTalk { reply, ends_request } = match self.about_the_last_answer() {
            Some(reply) => SmallTalk { reply, ends_request: false },
            None => small_talk(self.settings, &meanings, self.language)?,
        };
        let was_waiting = matches!(self.last_said(), Some((_, ReturnStatus::NeedsInput)));
        let status = if was_waiting && !ends_request { ReturnStatus::NeedsInput } else { ReturnStatus::Complete };
        let mut step = self.finish(Report::saying(status, &reply));
        if let Step::Finish(ending) = &mut step {
            ending.is_small_talk = true;
        }
        Some(step)
    }

    /// From the ledger, and never from what was said.
    fn about_the_last_answer(&self) -> Option<String> {
        let (said, status) = self.last_said()?;
        let write = self.latest_write().map(|result| &result.outcome);
        let was_rejected = matches!(write, Some(Err(fault)) if fault.kind == FaultKind::Rejected);
        let then_more = |text: &str| Some(format!("{text} {}", self.notice(Notice::AnythingElse)));
        let followed_a_procedure = self.situation().procedure.is_some();
        if self.means(&Meaning::Repeat) {
            Some(said.to_owned())
        } else if self.means(&Meaning::Why) && was_rejected {
            Some(self.notice(Notice::WhyRejected).to_owned())
        } else if self.means(&Meaning::WhatHappened) && matches!(write, Some(Ok(_))) {
            let reports = results(self.latest_approach()).filter_map(|result| result.report.as_deref());
            Some(reports.chain(then_more(self.notice(Notice::ItWasDone)).as_deref()).collect::<Vec<_>>().join("\n\n"))
        } else if self.means(&Meaning::WhatHappened) && followed_a_procedure && !self.has_written() {
            then_more(&self.nothing_done_notice())
        } else if (self.means(&Meaning::Why) || self.means(&Meaning::WhatHappened)) && !self.model_is_up {
            Some(self.notice(Notice::NoAnswer).to_owned())
        } else if self.heard().all(|heard| heard.meanings == [Meaning::Decline]) && status == ReturnStatus::Complete {
            Some(self.notice(Notice::Goodbye).to_owned())
        } else {
            None
        }
    }

    pub(super) fn last_said(&self) -> Option<(&str, ReturnStatus)> {
        self.items.iter().rev().find_map(|item| match item {
            Item::Said { text, status, .. } => Some((text.as_str(), *status)),
            _ => None,
        })
    }
}
