//! Reads the reply to a confirmation.

use super::{Context, Interpreter};
use crate::{
    domain::{Meaning, Offer},
    triage::Fit,
    understanding::{self, Reading, Reply},
};

impl Interpreter {
    /// The reading of a yes, or else the reply as the rules see it.
    pub(super) async fn read_consent<'a>(
        &self,
        context: Context<'_>,
        offer: &Offer,
        text: &'a str,
    ) -> Result<Reading, Reply<'a>> {
        let reply = self.phrasebook.read_reply(&self.settings, text, offer);
        if reply.veto.is_some() || (!reply.agrees && reply.doubts.is_empty()) {
            return Err(reply);
        }
        // "Yes. Also, my surname is spelt Leigh" is more about this very task.
        if let Some((_, aside)) = understanding::split_aside(text).filter(|(_, it)| !understanding::is_question(it))
            && let Some(Fit::Procedure(name)) = self.triage.fit(context.specialist, aside).await.clear
            && context.situation.procedure == Some(name)
        {
            return Err(Reply { veto: Some(aside), ..reply });
        }
        for clause in &reply.doubts {
            if !self.phrasebook.settles(clause, self.triage.guess(clause).await.as_ref(), reply.agrees) {
                return Err(reply);
            }
        }
        let mut reading = Reading { meanings: vec![Meaning::Agree], ..Reading::default() };
        if let Some(question) = reply.aside {
            // "Ok, can I talk to someone first?" is no question on the side.
            if self
                .meanings(question)
                .await
                .iter()
                .any(|meaning| matches!(meaning, Meaning::WantsPerson | Meaning::Repeat))
            {
                return Err(reply);
            }
            self.answer_on_the_side(context, question, &mut reading).await;
        }
        Ok(reading)
    }

    pub(super) async fn answer_on_the_side(&self, context: Context<'_>, question: &str, reading: &mut Reading) {
        reading.meanings.push(Meaning::Ask { question: question.to_owned() });
        // A model that made the call reads the question with the call's result.
        if context.situation.procedure.is_some() || context.situation.offer().is_none() {
            self.find_side_answer(context, question, reading).await;
        }
    }
}
