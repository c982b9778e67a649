//! What the labels of a team's tickets mean at this desk.

use std::collections::HashSet;

use super::{Settings, faults::Faults};
use crate::tickets::{OUT_OF_SCOPE, Ticket};

const MOST_LABEL_CHARACTERS: usize = 100;

/// Where a text belongs, spelt as the desk spells it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// `None` if it is out of scope.
    pub route: Option<String>,
    /// One of the route's `labels`.
    pub label: Option<String>,
}

/// Labels that differ only in this way are the same.
fn folded(label: &str) -> String {
    label.trim().to_lowercase().replace(['_', '-'], " ")
}

impl Settings {
    pub fn labels_of(&self, route: &str) -> &[String] {
        self.specialists.get(route).map_or(&[], |specialist| &specialist.labels)
    }

    /// Reads a ticket's label: one of a specialist's `labels`, a route's name, or `oos`. `None` for anything else.
    pub fn placement(&self, written: &str) -> Option<Placement> {
        let find = |is_meant: &dyn Fn(&str) -> bool| {
            let (route, label) = self.placements().find(|(route, label)| is_meant(label.unwrap_or(route)))?;
            Some(Placement { route: Some(route.to_owned()), label: label.map(str::to_owned) })
        };
        let key = folded(written);
        let out_of_scope = || (key == OUT_OF_SCOPE).then(Placement::default);
        find(&|name| name == written).or_else(|| find(&|name| folded(name) == key)).or_else(out_of_scope)
    }

    /// Each label with its route, and then each route by itself.
    fn placements(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let routes = self.destinations();
        let labels = routes.flat_map(|route| self.labels_of(route).iter().map(move |label| (route, Some(&**label))));
        labels.chain(self.destinations().map(|route| (route, None)))
    }

    pub(super) fn add_example(&mut self, Placement { route, label }: Placement, text: String) {
        let Some(route) = route else { return self.triage.out_of_scope.push(text) };
        if let Some(specialist) = self.specialists.get_mut(&route) {
            specialist.labelled_examples.extend(label.map(|label| (label, text.clone())));
            specialist.examples.push(text);
        } else if let Some(chain) = self.chains.get_mut(&route) {
            chain.examples.push(text);
        }
    }
}

/// Each text with its placement. The first label that means nothing is a fault of the setting at `path`.
pub(super) fn place_all(
    settings: &Settings,
    tickets: Vec<Ticket>,
    path: &str,
    faults: &mut Faults,
) -> Vec<(String, Placement)> {
    let mut placed = Vec::new();
    for ticket in tickets.into_iter().filter(|ticket| !ticket.text.is_empty()) {
        let written = ticket.label.unwrap_or_default();
        let Some(placement) = settings.placement(&written) else {
            let names = settings.placements().map(|(route, label)| label.unwrap_or(route));
            faults.known(path, "route or label", &written, names);
            break;
        };
        placed.push((ticket.text, placement));
    }
    placed
}

pub(super) fn validate(settings: &Settings, faults: &mut Faults) {
    let mut seen = HashSet::new();
    for (name, specialist) in &settings.specialists {
        let path = format!("specialists.{name}.labels");
        for label in &specialist.labels {
            let key = folded(label);
            let is_plain = label.chars().count() <= MOST_LABEL_CHARACTERS && !label.contains(char::is_control);
            let rule = format!("a label is one line of 1 to {MOST_LABEL_CHARACTERS} characters");
            faults.require(is_plain && !key.is_empty(), &path, &rule);
            let names_a_route = settings.destinations().any(|route| route != name && folded(route) == key);
            let is_free = key != OUT_OF_SCOPE && !names_a_route && seen.insert(key);
            faults.require(is_free, &path, &format!("`{label}` already means something else"));
        }
    }
}
