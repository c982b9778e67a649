//! Holds a specialist's account of its work to the ledger.

use std::sync::Arc;

use super::{Run, Step, checks, ends_request, results};
use crate::{
    articles::Article,
    domain::{
        ActionState, ActionTaken, CallResult, Choice, Effect, Evidence, EvidenceKind, FaultKind, Finding, Item, Lookup,
        Map, Meaning, Priority, Question, RefusedCall, Report, ReturnStatus, clip, same_arguments,
    },
};

/// A report, with what the ledger says beside it.
#[derive(Debug, Default)]
pub struct Ending {
    pub report: Report,
    pub evidence: Vec<Evidence>,
    pub actions: Vec<ActionTaken>,
    pub refused_calls: Vec<RefusedCall>,
    /// What the reply asks, if a procedure waits for the answer.
    pub asked: Option<Question>,
    pub choices: Vec<Choice>,
    /// What the reply tells of the articles.
    pub lookup: Option<Lookup>,
    /// A question that they have left unanswered.
    pub unanswered: Option<Lookup>,
    /// It should be thought over again if the customer has written more.
    pub provisional: bool,
    pub changes_topic: bool,
    /// A write was made for the request, and a check has shown that it worked.
    pub is_verified: bool,
    /// Its reply answers no request.
    pub is_small_talk: bool,
}

impl Report {
    pub(super) fn saying(status: ReturnStatus, reply: &str) -> Report {
        Report { status, reply: Some(reply.to_owned()), ..Report::default() }
    }

    pub(super) fn blocked(why: &str) -> Report {
        Report { status: ReturnStatus::Blocked, summary: vec![why.to_owned()], ..Report::default() }
    }
}

/// Resolves each citation to a real action or article, or names the one that is neither.
pub fn evidence<'a>(
    cited: &[String],
    actions: &[ActionTaken],
    articles: impl Iterator<Item = &'a Arc<Article>> + Clone,
) -> Result<Vec<Evidence>, String> {
    let resolve = |name: &String| {
        let by_tool = |action: &&ActionTaken| action.tool == *name && action.state == ActionState::Succeeded;
        let action = actions.iter().find(|action| *action.id == **name).or_else(|| actions.iter().rfind(by_tool));
        let action = action.map(|action| (EvidenceKind::Action, &*action.id, &action.tool));
        let article = articles.clone().find(|article| article.id == *name || article.title == *name);
        let found = action.or(article.map(|article| (EvidenceKind::Article, &*article.id, &article.title)));
        let found = found.map(|(kind, id, title)| Evidence { kind, id: id.to_owned(), title: title.clone() });
        found.ok_or_else(|| format!("`{}` is not an action that succeeded or a help article", clip(name, 80)))
    };
    cited.iter().map(resolve).collect()
}

impl Step {
    pub(super) fn provisional(mut self) -> Step {
        if let Step::Finish(ending) = &mut self {
            ending.provisional = true;
        }
        self
    }

    pub(super) fn with_lookup(mut self, lookup: &Lookup) -> Step {
        if let Step::Finish(ending) = &mut self {
            ending.lookup = Some(lookup.clone());
        }
        self
    }

    pub(super) fn leaving_unanswered(mut self, lookup: Option<&Lookup>) -> Step {
        if let Step::Finish(ending) = &mut self {
            ending.unanswered = lookup.cloned();
        }
        self
    }
}

/// What a call was, or would have been, made with.
fn arguments(result: &CallResult) -> Option<&Map> {
    result.action.as_ref().map(|action| &action.arguments).or(result.refused_arguments.as_deref())
}

impl<'a> Run<'a> {
    pub(super) fn evidence(&self, cited: &[String]) -> Result<Vec<Evidence>, String> {
        if cited.is_empty() {
            return Ok(Vec::new());
        }
        // A model knows its calls by their call ids.
        let action_of = |name: &String| self.results().find(|result| *result.call_id == **name)?.action.as_ref();
        let cited: Vec<_> =
            cited.iter().map(|name| action_of(name).map_or(name.as_str(), |action| &action.id).to_owned()).collect();
        let actions = self.packet.actions.iter().chain(self.results().filter_map(|result| result.action.as_ref()));
        evidence(&cited, &actions.cloned().collect::<Vec<_>>(), self.specialist.articles.iter())
    }

    /// This turn's writes.
    pub(super) fn writes(&self) -> impl Iterator<Item = &ActionTaken> {
        let actions = results(self.this_turn()).filter_map(|result| result.action.as_ref());
        actions.filter(|action| action.effect == Effect::Write)
    }

    /// A write of this turn that failed, and that no later call made good. A procedure's `if_failed` may try the tool
    /// again with other arguments, unless `once_per` shows them to name another thing.
    pub(super) fn failed_write(&self) -> Option<&str> {
        let last_try = |action: &ActionTaken| {
            let names =
                self.settings.tools.get(&action.tool).and_then(|tool| tool.once_per.as_deref()).unwrap_or_default();
            let same_thing = |other: &&ActionTaken| {
                other.tool == action.tool
                    && names.iter().all(|name| other.arguments.get(name) == action.arguments.get(name))
            };
            self.writes().filter(same_thing).last().map(|last| last.state)
        };
        self.writes().find(|action| last_try(action) != Some(ActionState::Succeeded)).map(|action| action.tool.as_str())
    }

    /// The entries whose writes a `complete` would speak of. The customer has been answered since an earlier turn's, so
    /// those stop counting once another write has been made, or the customer lets the matter rest.
    fn unsettled(&self) -> &[&Item] {
        let has_written = self.writes().any(|action| action.state == ActionState::Succeeded);
        let rests = self.heard().all(|heard| {
            heard.refuses() || (heard.meanings.iter().any(Meaning::is_parting) && !heard.means(&Meaning::Agree))
        });
        if has_written || rests { self.this_turn() } else { self.this_request() }
    }

    /// A write that failed or was refused, and that no later call for the very same thing made good.
    /// Nothing tells a model's second try from its next task, so this is stricter than `failed_write`.
    pub(super) fn undone_write(&self) -> Option<&CallResult> {
        let writes =
            results(self.unsettled()).filter(|call| self.settings.effect_of(&call.tool) == Some(Effect::Write));
        let writes: Vec<_> = writes.collect();
        let undone = writes.iter().enumerate().find(|(at, call)| {
            let Err(fault) = &call.outcome else { return false };
            let mut later = writes[*at..].iter().filter(|later| later.tool == call.tool && later.outcome.is_ok());
            match fault.kind {
                // The customer's later words may have withdrawn it.
                FaultKind::Overtaken | FaultKind::Declined => false,
                FaultKind::Invalid => later.next().is_none(),
                _ => !later.any(|later| self.is_same_thing(call, later)),
            }
        });
        undone.map(|(_, call)| *call)
    }

    fn is_same_thing(&self, one: &CallResult, other: &CallResult) -> bool {
        let Some((one_arguments, other_arguments)) = arguments(one).zip(arguments(other)) else { return false };
        match self.settings.tools.get(&one.tool).and_then(|tool| tool.once_per.as_ref()) {
            Some(names) => names.iter().all(|name| one_arguments.get(name) == other_arguments.get(name)),
            None => same_arguments(one_arguments, other_arguments),
        }
    }

    fn refused_calls(&self) -> Vec<RefusedCall> {
        let refused = results(self.this_request()).filter_map(|result| {
            let (arguments, reason) =
                (*result.refused_arguments.clone()?, result.outcome.as_ref().err()?.message.clone());
            Some(RefusedCall { tool: result.tool.clone(), arguments, reason })
        });
        refused.collect()
    }

    /// What has happened since a request was last ended.
    pub(super) fn this_request(&self) -> &[&'a Item] {
        self.items.rsplit(|item| ends_request(item)).next().unwrap_or_default()
    }

    /// The calls that ran for the present request.
    pub(super) fn actions(&self) -> Vec<ActionTaken> {
        results(self.this_request())
            .filter(|result| !result.repeated)
            .filter_map(|result| result.action.clone())
            .collect()
    }

    pub(super) fn finish(&self, report: Report) -> Step {
        self.finish_asking(report, None, Vec::new())
    }

    pub(super) fn finish_asking(&self, mut report: Report, asked: Option<Question>, choices: Vec<Choice>) -> Step {
        for result in results(self.this_turn()) {
            if let Some(fault) = result.outcome.as_ref().err().filter(|fault| fault.kind == FaultKind::Failed) {
                let text = format!("{} failed: {}", result.tool, fault.message);
                report.findings.push(Finding { severity: Priority::Medium, text });
            }
        }
        Step::Finish(Box::new(Ending {
            evidence: self.evidence(&report.evidence).unwrap_or_default(),
            actions: self.actions(),
            refused_calls: self.refused_calls(),
            asked,
            choices,
            provisional: report.status == ReturnStatus::NeedsInput,
            changes_topic: self.changes_topic(),
            is_verified: report.status == ReturnStatus::Complete && checks::has_verified_a_write(self),
            report,
            ..Ending::default()
        }))
    }
}
