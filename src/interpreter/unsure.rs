//! Takes in what a model makes of a reply that the local stage could not read.

use super::{Context, Interpreter};
use crate::{
    domain::Meaning,
    understanding::{OtherRoute, Reading},
};

impl Interpreter {
    /// The model says only what was meant. If it fails, or says nothing that can be used, the message stays unclear.
    pub(super) async fn ask_model(&self, context: Context<'_>, text: &str, may_agree: bool, reading: &mut Reading) {
        let Some(model) = self.model_for(context.specialist) else { return };
        let answer = self.asker.ask(model, &self.settings, context.situation, text).await;
        reading.model_calls = answer.calls;
        let Ok(mut meanings) = answer.result else { return };
        let is_only_a_yes = meanings.iter().all(Meaning::is_yes_or_courtesy);
        meanings.retain(|meaning| *meaning != Meaning::Agree || (may_agree && is_only_a_yes));
        reading.meanings.clear();
        for meaning in meanings {
            match &meaning {
                Meaning::Give { detail, value } | Meaning::Correct { detail, value } => {
                    reading.details.insert(detail.clone(), value.clone());
                }
                Meaning::Ask { question } => self.find_side_answer(context, question, reading).await,
                Meaning::Request { name } if self.settings.specialists[context.specialist].lists_procedure(name) => {
                    reading.procedure = Some(name.clone());
                }
                Meaning::Request { name } => {
                    match self.settings.route_of(name).filter(|route| *route != context.specialist) {
                        Some(route) => {
                            reading.other_route = Some(OtherRoute { name: route.to_owned(), can_serve: true })
                        }
                        None => continue,
                    }
                }
                _ => {}
            }
            reading.meanings.push(meaning);
        }
    }

    pub(super) fn model_for(&self, specialist: &str) -> Option<&str> {
        let own = self.settings.specialists.get(specialist)?.model.as_deref();
        own.or(self.settings.triage.model_in_use())
    }
}
