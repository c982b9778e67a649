//! A desk's TOML files, read and validated.

mod articles;
mod chatwoot;
mod choosing;
mod details;
mod faults;
mod files;
mod hours;
mod labels;
mod load;
mod mailbox;
mod mode;
mod models;
mod notices;
mod oauth;
mod procedure_lint;
mod procedures;
mod routines;
mod service;
mod sign_in;
mod source;
mod specialists;
mod steps;
mod tools;
mod translated;
mod translations;
mod triage;
mod url_template;
mod validate;
mod values;
mod webhooks;
mod widget;
mod written_step;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use self::{
    articles::*, chatwoot::*, choosing::*, details::*, files::with_suggestion, hours::Hours, labels::Placement,
    load::*, mailbox::*, mode::Mode, models::*, notices::*, oauth::*, procedures::*, routines::Routine, service::*,
    sign_in::*, source::*, specialists::*, steps::*, tools::*, translated::*, triage::*, url_template::*, values::*,
    webhooks::*, widget::*,
};
use crate::domain::{Choice, Effect, HUMAN, Meaning, Notice, Owner, OwnerKind, State, Time};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub desk: DeskSettings,
    pub limits: Limits,
    pub notices: Notices,
    pub models: BTreeMap<String, ModelSettings>,
    pub encoder: EncoderSettings,
    pub triage: TriageSettings,
    pub details: BTreeMap<String, Detail>,
    /// The desk's own examples, by the name of their meaning.
    pub meanings: BTreeMap<String, Vec<String>>,
    pub specialists: BTreeMap<String, Specialist>,
    pub chains: BTreeMap<String, Chain>,
    pub procedures: BTreeMap<String, Procedure>,
    pub routines: BTreeMap<String, Routine>,
    pub sign_in: Option<SignIn>,
    pub checks: BTreeMap<String, Check>,
    pub tools: BTreeMap<String, ToolSettings>,
    pub mcp: BTreeMap<String, McpSettings>,
    pub oauth: BTreeMap<String, OAuthClient>,
    pub webhooks: BTreeMap<String, Webhook>,
    pub chatwoot: Option<ChatwootSettings>,
    pub mailbox: Option<MailboxSettings>,
    pub widget: WidgetSettings,
    /// A short hash of the desk's files.
    #[serde(skip)]
    pub version: String,
    /// Steps and rules that would fail if they were reached, each with its file and line. The rest of the desk works.
    #[serde(skip)]
    pub flaws: Vec<String>,
    /// Some of its tools call the built-in back office.
    #[serde(skip)]
    pub calls_sample_office: bool,
}

/// Something that triage can choose: a specialist or a chain.
#[derive(Clone, Debug)]
pub struct Route {
    pub name: String,
    pub description: String,
    pub examples: Vec<String>,
}

impl Settings {
    /// A specialist's route learns from its procedures' examples and its articles' questions too.
    pub fn routes(&self) -> Vec<Route> {
        let specialists = self
            .specialists
            .iter()
            .filter(|(name, specialist)| !specialist.internal && (*name != HUMAN || !specialist.examples.is_empty()));
        let specialists = specialists.map(|(name, specialist)| {
            let procedures = specialist.procedures.iter().filter_map(|name| self.procedures.get(name));
            let examples = (specialist.examples.iter())
                .chain(procedures.flat_map(|procedure| &procedure.examples))
                .chain(specialist.articles.iter().flat_map(|article| &article.questions));
            Route {
                name: name.clone(),
                description: specialist.description.clone(),
                examples: examples.cloned().collect(),
            }
        });
        let chains = self.chains.iter().filter(|(_, chain)| !chain.internal).map(|(name, chain)| Route {
            name: name.clone(),
            description: chain.description.clone(),
            examples: chain.examples.clone(),
        });
        specialists.chain(chains).collect()
    }

    /// The procedures that a customer can ask for, each after its specialist's name and its own.
    pub fn offered_procedures(&self) -> impl Iterator<Item = (&str, &str, &Procedure)> {
        let public = self.specialists.iter().filter(|(_, specialist)| !specialist.internal);
        let listed = public.flat_map(|(route, specialist)| specialist.procedures.iter().map(move |name| (route, name)));
        let procedures = listed.filter_map(|(route, name)| Some((&**route, &**name, self.procedures.get(name)?)));
        procedures.filter(|(.., procedure)| !procedure.default)
    }

    /// The specialist and the procedure that a pressed button stands for.
    pub fn procedure_titled(&self, text: &str) -> Option<(&str, &str)> {
        self.offered_procedures()
            .find(|(.., procedure)| procedure.is_titled(text))
            .map(|(route, name, _)| (route, name))
    }

    pub fn procedure_choices(&self, names: &[String], language: Option<&str>) -> Vec<Choice> {
        let procedures = names.iter().filter_map(|name| self.procedures.get(name));
        procedures.map(|procedure| Choice::saying(procedure.title(language))).collect()
    }

    /// The route of a procedure that has this name, or else the route that has it.
    pub fn route_of<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let listing = self.offered_procedures().find(|(_, procedure, _)| *procedure == name);
        listing.map(|(route, ..)| route).or(self.description_of(name).map(|_| name))
    }

    /// Whether triage can send a question to a help centre.
    pub fn has_pages(&self) -> bool {
        self.specialists.values().any(|specialist| !specialist.internal && specialist.has_pages())
    }

    pub fn is_for_people(&self, route: &str) -> bool {
        self.specialists.get(route).is_some_and(|specialist| specialist.kind == OwnerKind::Human)
    }

    /// Tells the customer when a person of this queue will be back. `None` while it is open.
    pub fn away_notice(&self, queue: &str, now: Time, language: Option<&str>) -> Option<String> {
        let opening = self.specialists.get(queue)?.hours.as_ref()?.next_opening(now)?;
        let when = hours::in_words(&opening, self.notices.text(Notice::Weekdays, language));
        Some(self.notices.about(&when, Notice::TeamIsAway, language))
    }

    /// The desk's examples of each meaning, and its own words for the buttons that have one.
    pub fn example_phrases(&self) -> BTreeMap<String, Vec<String>> {
        let mut phrases = self.meanings.clone();
        let buttons = [
            (Notice::Yes, Meaning::Agree),
            (Notice::No, Meaning::Decline),
            (Notice::TalkToPerson, Meaning::WantsPerson),
        ];
        for (notice, meaning) in buttons {
            phrases.entry(meaning.name().to_owned()).or_default().extend(self.notices.rewordings(notice).cloned());
        }
        phrases
    }

    /// When a resolved case closes if nothing more happens.
    pub fn closes_at(&self, state: &State) -> Option<Time> {
        let by_default = state.channel_links.contains_key(CHATWOOT).then_some(CLOSE_IN_CHATWOOT_AFTER);
        state.closes_at(self.desk.close_resolved_after.or(by_default)?.0)
    }

    /// Chatwoot has a survey of its own.
    pub fn asks_for_rating(&self, state: &State) -> bool {
        self.desk.ask_for_rating && !state.channel_links.contains_key(CHATWOOT)
    }

    /// Nobody outside hears of its conversations, and no reply waits for staff.
    pub fn prepare_for_trying_out(&mut self) {
        self.go_live();
        self.webhooks.clear();
        self.chatwoot = None;
        self.mailbox = None;
    }

    /// Every name that a conversation can be handed to.
    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        self.specialists.keys().chain(self.chains.keys()).map(String::as_str)
    }

    pub fn has_owner(&self, owner: &Owner) -> bool {
        self.specialists.get(&owner.name).is_some_and(|specialist| specialist.kind == owner.kind)
    }

    pub fn effect_of(&self, tool: &str) -> Option<Effect> {
        self.tools.get(tool).map(ToolSettings::effect)
    }

    /// What a tool that had this name is called now.
    pub fn present_name_of(&self, tool: &str) -> Option<&str> {
        self.tools.iter().find(|(name, settings)| *name == tool || settings.was_named(tool)).map(|(name, _)| &**name)
    }

    pub fn description_of(&self, destination: &str) -> Option<&str> {
        let specialist = self.specialists.get(destination).map(|specialist| specialist.description.as_str());
        specialist.or_else(|| Some(&self.chains.get(destination)?.description))
    }
}
