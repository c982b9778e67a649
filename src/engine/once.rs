//! Keeps `once_per` keys holding when a desk is edited.
//!
//! A key is a hash of a tool's name and of some arguments, so it cannot be worked out again for an edited tool. The
//! recipe of each key is stored as a scheme instead, and a write is looked up under every scheme that its tool has had.

use std::collections::{BTreeMap, BTreeSet};

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    config::ToolSettings,
    domain::{Action, Map},
    engine::hashing::Hasher,
    expression::Expression,
    tools::{ToolDefinition, ToolDefinitions},
};

/// One way of making a tool's keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    /// The tool's name in the hash. A rename leaves it, so that replicas on either desk agree.
    hashed_name: String,
    /// The tool's name now.
    tool: String,
    /// A hash of what the tool last called, by which a rename is recognised.
    endpoint: Option<String>,
    /// Each argument's name in the hash, and its name now.
    arguments: BTreeMap<String, String>,
    bound: BTreeMap<String, Expression>,
    /// Keys of stored format 1 name no scheme, and some of those may be this one's.
    pub has_unlabelled_keys: bool,
}

/// A tool of the present desk that has `once_per`.
pub struct OnceTool<'a> {
    name: &'a str,
    settings: &'a ToolSettings,
    /// Bound ones included.
    argument_names: Vec<&'a str>,
    endpoint: String,
}

/// The keys of one write.
pub struct OnceKeys {
    pub scheme_id: String,
    pub to_claim: String,
    /// Under which it may have been made before. `to_claim` is the first.
    pub to_look_up: Vec<String>,
}

/// Each `once_per` tool's schemes, the present one first.
#[derive(Debug, Default)]
pub struct Schemes(BTreeMap<String, Vec<Scheme>>);

impl Schemes {
    /// `None` for a tool without `once_per`. `bind_scope` is what a tool's `bind` reads.
    pub fn keys(&self, hasher: &Hasher, action: &Action, bind_scope: &Map) -> Option<OnceKeys> {
        let schemes = self.0.get(&action.tool)?;
        let mut keys = Vec::new();
        for scheme in schemes {
            for values in scheme.candidate_values(action, bind_scope) {
                for spelling in spellings(values) {
                    let key = scheme.key(hasher, spelling);
                    if !keys.contains(&key) {
                        keys.push(key);
                    }
                }
            }
        }
        Some(OnceKeys { scheme_id: schemes.first()?.id(hasher), to_claim: keys.first()?.clone(), to_look_up: keys })
    }
}

/// The values as they are, and then with each number in turn written the other way: an edit can make "1001" into 1001.
fn spellings(values: Map) -> Vec<Map> {
    let mut spellings = vec![values.clone()];
    for (name, value) in &values {
        let other = match value {
            Value::Number(number) => Some(number.to_string().into()),
            Value::String(text) => {
                text.parse::<i64>().ok().filter(|number| number.to_string() == *text).map(Value::from)
            }
            _ => None,
        };
        if let Some(other) = other {
            let mut respelled = values.clone();
            respelled.insert(name.clone(), other);
            spellings.push(respelled);
        }
    }
    spellings
}

impl Scheme {
    pub fn id(&self, hasher: &Hasher) -> String {
        let names: Vec<_> = self.arguments.keys().collect();
        hasher.fingerprint("scheme", json!([self.hashed_name, names, self.bound]))[..12].to_owned()
    }

    fn key(&self, hasher: &Hasher, values: Map) -> String {
        hasher.fingerprint("once", json!([self.hashed_name, values]))
    }

    /// What goes into a key. `None` if a bound value is not to be had.
    fn values(&self, action: &Action, bound_value: impl Fn(&str, &Expression) -> Option<Value>) -> Option<Map> {
        // "inv-7 " is the same invoice as "INV-7". Being wrong this way only costs a person's look.
        let plain = |value: Value| value.as_str().map_or(value.clone(), |text| text.trim().to_lowercase().into());
        let mut named = Map::new();
        for (hashed, present) in &self.arguments {
            named.insert(hashed.clone(), plain(action.arguments.get(present).cloned().unwrap_or_default()));
        }
        for (name, source) in &self.bound {
            named.insert(name.clone(), plain(bound_value(name, source)?));
        }
        Some(named)
    }

    fn values_as_sent(&self, action: &Action) -> Option<Map> {
        self.values(action, |name, _| action.arguments.get(name).cloned())
    }

    /// A bound value may since have been renamed, dropped, or taken from elsewhere. If its old source is gone too, any
    /// value that is bound now may be it.
    fn candidate_values(&self, action: &Action, bind_scope: &Map) -> Vec<Map> {
        let as_once_bound = |stand_in: Option<&Value>| {
            self.values(action, |_, source| source.value(bind_scope).ok().or_else(|| stand_in.cloned()))
        };
        let stand_ins = action.bound.iter().map(|name| action.arguments.get(name)).chain([None]);
        self.values_as_sent(action).into_iter().chain(stand_ins.filter_map(as_once_bound)).collect()
    }

    pub fn gives(&self, hasher: &Hasher, action: &Action, key: &str) -> bool {
        self.values_as_sent(action).is_some_and(|values| self.key(hasher, values) == key)
    }

    /// Works out how a key of stored format 1 was made, by trying each choice of its action's arguments.
    pub fn behind(hasher: &Hasher, action: &Action, key: &str, tool: Option<&ToolSettings>) -> Option<Scheme> {
        const MOST_CANDIDATES: usize = 12;
        let declared = tool.and_then(|tool| tool.once_per.as_ref()).into_iter().flatten();
        let undeclared = action.arguments.keys().filter(|name| !declared.clone().any(|other| other == *name));
        let candidates: Vec<_> = declared.clone().chain(undeclared).take(MOST_CANDIDATES).collect();
        let mut bound = tool.map(|tool| tool.bind.clone()).unwrap_or_default();
        bound.retain(|name, _| action.bound.contains(name));
        let mut schemes = (0..1_usize << candidates.len()).map(|choice| {
            let chosen = candidates.iter().enumerate().filter(|(at, _)| choice >> at & 1 == 1).map(|(_, name)| *name);
            let names = chosen.chain(&action.bound).filter(|name| !bound.contains_key(*name));
            Scheme {
                hashed_name: action.tool.clone(),
                tool: action.tool.clone(),
                endpoint: None,
                arguments: names.map(|name| (name.clone(), name.clone())).collect(),
                bound: bound.clone(),
                has_unlabelled_keys: true,
            }
        });
        schemes.find(|scheme| scheme.gives(hasher, action, key))
    }

    /// Follows renamed arguments. `Err` names one that the tool no longer has.
    fn follow_arguments(&mut self, tool: &OnceTool<'_>) -> Result<(), String> {
        for present in self.arguments.values_mut().filter(|name| !tool.argument_names.contains(&name.as_str())) {
            let renamed = tool.settings.former_arguments.as_ref().and_then(|names| names.get(present));
            *present = renamed.ok_or_else(|| present.clone())?.clone();
        }
        Ok(())
    }
}

impl<'a> OnceTool<'a> {
    pub fn all(tools: &'a ToolDefinitions, hasher: &Hasher) -> Vec<OnceTool<'a>> {
        let with_once_per = tools.values().filter(|tool| tool.settings.once_per.is_some());
        with_once_per.map(|tool| OnceTool::new(tool, hasher)).collect()
    }

    fn new(ToolDefinition { name, settings, parameters, .. }: &'a ToolDefinition, hasher: &Hasher) -> OnceTool<'a> {
        let declared = parameters["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let names = declared.chain(settings.bind.keys()).chain(settings.once_per.iter().flatten());
        let endpoint = match &settings.mcp {
            Some(server) => json!([server, settings.mcp_name.as_ref().unwrap_or(name)]),
            None => json!([format!("{:?}", settings.method), settings.url]),
        };
        let endpoint = hasher.fingerprint("endpoint", endpoint);
        OnceTool { name, settings, argument_names: names.map(String::as_str).collect(), endpoint }
    }

    fn named_arguments(&self) -> BTreeSet<&String> {
        self.settings.once_per.iter().flatten().filter(|name| !self.settings.bind.contains_key(*name)).collect()
    }

    fn is_keyed_by(&self, scheme: &Scheme) -> bool {
        scheme.bound == self.settings.bind
            && scheme.arguments.values().collect::<BTreeSet<_>>() == self.named_arguments()
    }

    /// Whether the two send the very same requests, and know them by the same arguments.
    fn is_copy_of(&self, other: &Self) -> bool {
        let headers = |tool: &Self| -> Vec<(String, String)> {
            tool.settings.headers.iter().map(|(name, value)| (name.clone(), value.expose_secret().to_owned())).collect()
        };
        self.endpoint == other.endpoint
            && self.settings.parameters == other.settings.parameters
            && self.settings.bind == other.settings.bind
            && self.named_arguments() == other.named_arguments()
            && headers(self) == headers(other)
    }

    fn new_scheme(&self, stored: &[Scheme]) -> Scheme {
        // Another tool may once have had this name, and its keys are not this one's.
        let is_taken = stored.iter().any(|other| other.hashed_name == self.name && other.tool != self.name);
        Scheme {
            hashed_name: if is_taken { format!("{} {}", self.name, stored.len()) } else { self.name.to_owned() },
            tool: self.name.to_owned(),
            endpoint: Some(self.endpoint.clone()),
            arguments: self.named_arguments().into_iter().map(|name| (name.clone(), name.clone())).collect(),
            bound: self.settings.bind.clone(),
            has_unlabelled_keys: false,
        }
    }
}

/// Brings the `stored` schemes up to date with the desk. `Err` tells the desk's author what to declare.
pub fn reconcile(
    stored: &mut Vec<Scheme>,
    tools: &[OnceTool<'_>],
    is_in_desk: impl Fn(&str) -> bool,
    has_keys: impl Fn(&Scheme) -> bool,
) -> Result<Schemes, String> {
    for scheme in stored.iter_mut().filter(|scheme| !is_in_desk(&scheme.tool)) {
        if let Some(tool) = successor(scheme, tools) {
            scheme.tool = tool.name.to_owned();
        }
    }
    let orphan = stored.iter().find(|scheme| !is_in_desk(&scheme.tool) && has_keys(scheme));
    let is_new = |tool: &&OnceTool<'_>| stored.iter().all(|scheme| scheme.tool != tool.name);
    let stranger = tools.iter().filter(is_new).find(|tool| tool.settings.formerly.is_none());
    if let Some((Scheme { tool: old, .. }, OnceTool { name: new, .. })) = orphan.zip(stranger) {
        return Err(format!(
            "the tool `{old}` is gone, `{new}` is new, and Baton cannot tell whether they are one. If they are, its \
             `once_per` actions could be made twice. Under [tools.{new}], write `formerly = [\"{old}\"]` if it was \
             renamed, or `formerly = []` if it is another tool"
        ));
    }
    let own = tools.iter().map(|tool| schemes_of(tool, stored, &has_keys)).collect::<Result<Vec<_>, _>>()?;
    // Copies of a tool get one list, so that they claim the same key.
    let shared = tools.iter().map(|tool| {
        let copies = tools.iter().zip(&own).filter(|(other, _)| tool.is_copy_of(other));
        (tool.name.to_owned(), copies.flat_map(|(_, schemes)| schemes.clone()).collect())
    });
    Ok(Schemes(shared.collect()))
}

/// The tool that says that it was this one, or else the only one that calls the same endpoint.
fn successor<'a>(scheme: &Scheme, tools: &'a [OnceTool<'a>]) -> Option<&'a OnceTool<'a>> {
    tools.iter().find(|tool| tool.settings.was_named(&scheme.tool)).or_else(|| {
        let undeclared = tools.iter().filter(|tool| tool.settings.formerly.is_none());
        let mut alike = undeclared.filter(|tool| Some(&tool.endpoint) == scheme.endpoint.as_ref());
        alike.next().filter(|_| alike.next().is_none())
    })
}

fn schemes_of(
    tool: &OnceTool<'_>,
    stored: &mut Vec<Scheme>,
    has_keys: impl Fn(&Scheme) -> bool,
) -> Result<Vec<Scheme>, String> {
    let mut usable = Vec::new();
    for scheme in stored.iter_mut().filter(|scheme| scheme.tool == tool.name) {
        scheme.endpoint = Some(tool.endpoint.clone());
        match scheme.follow_arguments(tool) {
            Ok(()) => usable.push(scheme.clone()),
            Err(old) if has_keys(scheme) && tool.settings.former_arguments.is_none() => {
                return Err(format!(
                    "`{name}` has made `once_per` actions that are known by the argument `{old}`, which it no longer \
                     has, so they could be made twice. Under [tools.{name}], write `former_arguments = {{ {old} = \
                     \"NEW_NAME\" }}` if it was renamed, or `former_arguments = {{}}` to let those actions be made again",
                    name = tool.name
                ));
            }
            Err(_) => {}
        }
    }
    match usable.iter().position(|scheme| tool.is_keyed_by(scheme)) {
        Some(present) => usable.swap(0, present),
        None => {
            let present = tool.new_scheme(stored);
            stored.push(present.clone());
            usable.insert(0, present);
        }
    }
    Ok(usable)
}
