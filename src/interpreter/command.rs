//! Tells "cancel it", as a request for a procedure, from "cancel it" as a way to back out.

use super::{Context, Interpreter};
use crate::{
    domain::Meaning,
    understanding::{self, Parsed, Reading},
};

impl Interpreter {
    /// `None` unless a procedure's keyword decides it. After an offer, the rules for a yes or a no do.
    pub(super) async fn read_command(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let Context { specialist, situation, .. } = context;
        if situation.offer().is_some() || situation.awaits_approval {
            return None;
        }
        let under_way = self.present_procedure(context).filter(|_| situation.question.is_some());
        if !understanding::commands_a_procedure(&self.settings, specialist, text) {
            let is_called_off = under_way.is_some_and(|procedure| understanding::calls_off(text, procedure));
            return is_called_off.then(|| Reading { meanings: vec![Meaning::Withdraw], ..Reading::default() });
        }
        if !self.looks_like_a_refusal(text).await {
            return None;
        }
        let details = understanding::details(&self.settings, text, situation.today);
        let mut reading = Reading { details, ..Reading::default() };
        self.fit_request(context, text, &mut reading).await;
        let wanted = self.settings.procedures.get(reading.procedure.as_ref()?)?;
        let is_another = under_way.is_none_or(|present| understanding::names_another_task(text, present, wanted));
        // It takes the place of the request that was under way.
        reading.meanings.extend(under_way.map(|_| Meaning::Withdraw));
        (is_another && understanding::has_keyword(text, wanted)).then_some(reading)
    }

    async fn looks_like_a_refusal(&self, text: &str) -> bool {
        let Parsed { mut meanings, rest } = self.phrasebook.parse(text);
        if !rest.is_empty() {
            meanings.extend(self.triage.guess(rest).await.map(|guess| guess.meaning));
        }
        meanings.iter().any(|meaning| meaning.is_refusal() || *meaning == Meaning::Bye)
    }
}
