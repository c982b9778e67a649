//! Reads the request that a specialist is handed.

use super::{Context, Interpreter, SURE, articles::ask};
use crate::{
    domain::{Lookup, LookupResult, Meaning, OpenRequest},
    triage::{Fit, Part},
    understanding::{self, Reading, Situation},
};

impl Interpreter {
    pub(super) async fn read_request(&self, context: Context<'_>, wordings: &[String]) -> Reading {
        let Context { specialist, situation, .. } = context;
        let mut reading = Reading { details: situation.known.clone(), ..Reading::default() };
        if let Some(name) = &situation.procedure {
            reading.procedure = Some(name.clone());
            reading.meanings = vec![Meaning::Request { name: name.clone() }];
            reading.reasoning = format!("The procedure {name} was chosen before.");
        } else {
            for text in wordings {
                let text = &self.without_introduction(context.state, text, situation.today);
                self.choose_for(context, self.triage.own_part(specialist, text).await, &mut reading).await;
                if reading.procedure.is_some() || reading.excerpt().is_some() || !reading.candidates.is_empty() {
                    break;
                }
            }
        }
        self.move_on_from_what_did_not_help(context, &mut reading).await;
        // A request that was set aside is taken up with the words that came since.
        if let [_, .., latest] = wordings
            && !latest.contains("\n\n")
            && !situation.request.starts_with(latest.as_str())
        {
            let situation = Situation { procedure: reading.procedure.clone(), ..situation.clone() };
            reading.details.extend(understanding::given(&self.settings, &situation, latest).details);
        }
        reading
    }

    async fn choose_for(&self, context: Context<'_>, text: &str, reading: &mut Reading) {
        let confidence = self.fit_request(context, text, reading).await;
        let meanings = self.meanings(text).await;
        let is_small_talk = !meanings.contains(&Meaning::Unclear);
        if is_small_talk && reading.excerpt().is_none() && confidence < SURE {
            reading.lookup = None;
            reading.procedure = None;
            reading.candidates.clear();
            reading.meanings = meanings;
        } else if reading.meanings.is_empty() {
            let has_more_to_say = understanding::only_announces(text) && !self.takes_anything(context.specialist);
            reading.meanings = vec![if has_more_to_say { Meaning::Greet } else { Meaning::Unclear }];
        }
    }

    /// Finds the specialist's procedure or article for a new request, and gives how sure that is. Any further request
    /// in the text, and any further value, is kept for later.
    pub(super) async fn fit_request(&self, context: Context<'_>, text: &str, reading: &mut Reading) -> f64 {
        let mut parts = self.triage.fit_parts(context.specialist, text).await.into_iter();
        let first = parts.next();
        reading.own_words = first.as_ref().map(|first| first.with_what_follows.to_owned());
        let text = first.map_or(text, |first| first.text);
        let fitting = self.triage.fit(context.specialist, text).await;
        reading.reasoning = fitting.reasoning;
        reading.candidates = fitting.rivals;
        reading.meanings.retain(|meaning| *meaning != Meaning::Unclear);
        match fitting.clear {
            Some(Fit::Procedure(name)) => {
                reading.meanings.push(Meaning::Request { name: name.clone() });
                self.take_values(context, &name, text, reading);
                reading.procedure = Some(name);
                reading.lookup = None;
            }
            Some(Fit::Article(excerpt)) => ask(text, LookupResult::Excerpt(excerpt), reading),
            None if !fitting.titles.is_empty() => ask(text, LookupResult::Titles(fitting.titles), reading),
            None if self.has_articles(context.specialist) => {
                reading.lookup.get_or_insert_with(|| Lookup::new(text, LookupResult::Nothing));
            }
            None => {}
        }
        for Part { with_what_follows, fit, .. } in parts {
            reading.is_one_of_several = true;
            let mut request = self.open_request(context, context.specialist, with_what_follows, Some(fit));
            // "Change the order's address and my default one to …" gives both the one value.
            let subjects = request.procedure.iter().flat_map(|name| self.settings.procedures[name].choices());
            for name in subjects.filter_map(|choosing| choosing.or_for.as_ref()) {
                if let Some(value) = reading.details.get(name) {
                    request.extracted_info.entry(name).or_insert(value.clone());
                }
            }
            reading.other_requests.push(request);
        }
        fitting.confidence
    }

    fn take_values(&self, context: Context<'_>, procedure: &str, text: &str, reading: &mut Reading) {
        let situation =
            Situation { today: context.situation.today, procedure: Some(procedure.to_owned()), ..Situation::default() };
        let given = understanding::given(&self.settings, &situation, text);
        reading.details.retain(|name, _| !given.ambiguous.contains(name));
        for (detail, value) in given.further {
            if reading.details.contains_key(&detail) {
                reading.is_one_of_several = true;
                reading.other_requests.push(self.request_for(context, procedure, (detail, value)));
            }
        }
    }

    pub(super) fn open_request(&self, context: Context<'_>, route: &str, text: &str, fit: Option<Fit>) -> OpenRequest {
        OpenRequest {
            category: Some(route.to_owned()),
            text: text.to_owned(),
            extracted_info: understanding::details(&self.settings, text, context.situation.today),
            procedure: fit.and_then(Fit::procedure),
        }
    }
}
