//! The return packet that a `finish` step makes.

use super::{Flow, Replay, Stop};
use crate::{
    config::Ending,
    domain::{ActionState, Finding, Report, ReturnStatus, Unparsed},
    expression::Template,
    understanding,
};

impl Replay<'_> {
    pub(super) fn finish(&self, ending: &Ending) -> Flow<Stop> {
        let optional =
            |template: &Option<Template>| template.as_ref().map(|template| self.render(template)).transpose();
        let error = self.values.named.get("error").map(Unparsed::parse);
        let error = error.as_ref().and_then(|error| error["message"].as_str());
        let usual_summary = || match error.filter(|_| ending.status == ReturnStatus::Blocked) {
            Some(error) => format!("A call of the procedure `{}` failed: {error}", self.name),
            None => self.run.settings.procedures[self.name].description.clone(),
        };
        let finding = ending
            .finding
            .as_ref()
            .map(|(severity, text)| Ok(Finding { severity: *severity, text: self.render(text)? }));
        let succeeded = self.run.actions().into_iter().filter(|action| action.state == ActionState::Succeeded);
        let mut report = Report {
            status: ending.status,
            reply: self.reply(ending.reply.as_ref().map(|text| self.render_text(text)).transpose()?),
            summary: vec![optional(&ending.summary)?.unwrap_or_else(usual_summary)],
            findings: finding.into_iter().collect::<Flow<_>>()?,
            evidence: succeeded.map(|action| action.id.to_string()).collect(),
            remaining_work: optional(&ending.remaining_work)?.into_iter().filter(|text| !text.is_empty()).collect(),
            ..Report::default()
        };
        if report.status == ReturnStatus::Complete && self.run.failed_write().is_some() {
            report.status = ReturnStatus::Blocked;
        }
        // A list that it ends with can be picked from, to begin it again.
        let (settings, reply) = (self.run.settings, report.reply.as_deref().unwrap_or_default());
        let subjects = settings.procedures[self.name].subjects();
        let mut lists = subjects.iter().map(|detail| understanding::listed_choices(settings, detail, reply));
        let choices = lists.find(|choices| !choices.is_empty()).unwrap_or_default();
        Ok(self.run.finish_asking(report, None, choices).into())
    }
}
