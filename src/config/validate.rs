//! Checks that reach across a desk: names that dangle, and settings that contradict each other.

use std::collections::BTreeMap;

use super::{
    Chain, Check, Hours, Settings, Specialist, ToolSettings, TriageMode,
    faults::{CONVERSATION, Faults, keys},
    procedure_lint,
};
use crate::domain::{Effect, HUMAN, Meaning, OwnerKind, TRIAGE};

pub(super) fn validate(settings: &Settings, faults: &mut Faults) {
    names(settings, faults);
    limits(settings, faults);
    models(settings, faults);
    triage(settings, faults);
    super::labels::validate(settings, faults);
    settings.details.iter().for_each(|(name, declared)| declared.validate(name, faults));
    for name in keys(&settings.meanings) {
        faults.known(format!("meanings.{name}"), "meaning", name, Meaning::TAUGHT.iter().map(Meaning::name));
    }
    settings.specialists.iter().for_each(|(name, declared)| specialist(settings, name, declared, faults));
    settings.chains.iter().for_each(|(name, declared)| chain(settings, name, declared, faults));
    settings.tools.iter().for_each(|(name, declared)| tool(settings, name, declared, faults));
    settings.checks.iter().for_each(|(name, declared)| check(settings, name, declared, faults));
    for (name, server) in &settings.mcp {
        faults.require(
            server.command.is_some() != server.url.is_some(),
            format!("mcp.{name}"),
            "give `command` or `url`",
        );
    }
    settings.webhooks.iter().for_each(|(name, webhook)| webhook.validate(name, faults));
    super::chatwoot::validate(settings, faults);
    if let Some(mailbox) = &settings.mailbox {
        mailbox.validate(settings, faults);
    }
    settings.widget.validate(faults);
    if let Some(sign_in) = &settings.sign_in {
        sign_in.validate(settings, faults);
    }
    procedure_lint::lint(settings, faults);
}

fn names(settings: &Settings, faults: &mut Faults) {
    // These become part of tool names, which providers limit to 64 such characters.
    let plain = |name: &str, longest: usize| {
        (1..=longest).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let routes = keys(&settings.specialists).map(|name| ("specialists", name));
    for (table, name) in routes.chain(keys(&settings.chains).map(|name| ("chains", name))) {
        faults.require(plain(name, 53), format!("{table}.{name}"), "use up to 53 letters, digits, `_` and `-`");
        faults.require(name != TRIAGE, format!("{table}.{name}"), "this name is reserved");
    }
    for name in keys(&settings.tools) {
        faults.require(plain(name, 64), format!("tools.{name}"), "use up to 64 letters, digits, `_` and `-`");
        let reserved =
            ["finish", "read_artifact", "search_articles"].contains(&name) || name.starts_with("handoff_to_");
        let reserved =
            reserved || name.strip_prefix("consult_").is_some_and(|to| settings.specialists.contains_key(to));
        faults.require(!reserved, format!("tools.{name}"), "this name is reserved");
    }
}

fn limits(settings: &Settings, faults: &mut Faults) {
    let limits = &settings.limits;
    for (name, positive) in [
        ("turn_deadline", !limits.turn_deadline.0.is_zero()),
        ("turn_steps", limits.turn_steps > 0),
        ("workers", limits.workers > 0),
        ("body_bytes", limits.body_bytes > 0),
        ("case_bytes", limits.case_bytes() > 0),
        ("requests_per_second", limits.requests_per_second > 0),
    ] {
        faults.require(positive, format!("limits.{name}"), "must be more than zero");
    }
    faults.require(limits.artifact_bytes >= 200, "limits.artifact_bytes", "must be at least 200");
    faults.require(
        limits.join_window.0 < limits.turn_deadline.0,
        "limits.join_window",
        "must be less than turn_deadline",
    );
    let can_ask = settings.desk.close_resolved_after.is_some() || !settings.desk.ask_for_rating;
    faults.require(can_ask, "desk.ask_for_rating", "this needs `close_resolved_after`");
    faults.origins("desk.cors_origins", settings.desk.cors_origins.iter().filter(|origin| *origin != "*"));
}

fn models(settings: &Settings, faults: &mut Faults) {
    for (name, model) in &settings.models {
        let path = format!("models.{name}");
        faults.all_known(&format!("{path}.fallback"), "model", &model.fallback, &settings.models);
        let circle = comes_back(name, settings.models.len(), |at| settings.models.get(at)?.fallback.as_deref());
        faults.require(!circle, format!("{path}.fallback"), "the fallbacks go in a circle");
        faults.require(model.concurrency > 0, format!("{path}.concurrency"), "must be more than zero");
    }
}

fn comes_back<'a>(start: &'a str, most_steps: usize, next: impl Fn(&'a str) -> Option<&'a str>) -> bool {
    std::iter::successors(next(start), |at| next(at)).take(most_steps).any(|at| at == start)
}

fn triage(settings: &Settings, faults: &mut Faults) {
    let triage = &settings.triage;
    faults.require(!settings.routes().is_empty(), "specialists", "a desk needs a specialist that triage can choose");
    faults.all_known("triage.model", "model", &triage.model, &settings.models);
    faults.require(
        triage.mode != TriageMode::Model || triage.model.is_some(),
        "triage.mode",
        "this mode needs `model`",
    );
    let precision = triage.target_precision;
    faults.require(precision > 0.0 && precision < 1.0, "triage.target_precision", "must be between 0 and 1");
    for (index, rule) in triage.rules.iter().enumerate() {
        let path = format!("triage.rules.{index}");
        faults.require(rule.matches.is_some() || rule.when.is_some(), &path, "give `matches` or `when`");
        faults.require(rule.route.is_some() || rule.priority.is_some(), &path, "give `route` or `priority`");
        if let Some(route) = &rule.route {
            faults.known(format!("{path}.route"), "specialist", route, settings.destinations());
        }
        if let Some(when) = &rule.when {
            faults.condition(&format!("{path}.when"), when, ["text", "details", "customer", "context"]);
        }
    }
    let encoder = &settings.encoder;
    faults.require(
        encoder.repository.is_none() || encoder.folder.is_none(),
        "encoder",
        "give `repository` or `folder`, not both",
    );
}

fn specialist(settings: &Settings, name: &str, specialist: &Specialist, faults: &mut Faults) {
    let at = |key: &str| format!("specialists.{name}.{key}");
    faults.require(name == HUMAN || !specialist.description.trim().is_empty(), at("description"), "this is required");
    faults.all_known(&at("model"), "model", &specialist.model, &settings.models);
    faults.all_known(&at("tools"), "tool", &specialist.tools, &settings.tools);
    faults.all_known(&at("procedures"), "procedure", &specialist.procedures, &settings.procedures);
    faults.all_known(&at("checks"), "check", &specialist.checks, &settings.checks);
    faults.all_known(&at("consults"), "specialist", &specialist.consults, &settings.specialists);
    faults.all_known(&at("fallback"), "specialist", &specialist.fallback, &settings.specialists);
    for to in &specialist.hands_off_to {
        faults.known(at("hands_off_to"), "specialist", to, settings.destinations());
        faults.require(to != name, at("hands_off_to"), "a specialist cannot hand off to itself");
    }
    for to in &specialist.consults {
        let worker = settings.specialists.get(to).is_none_or(|other| other.kind == OwnerKind::Worker);
        faults.require(worker && to != name, at("consults"), "only another worker can be consulted");
    }
    let defaults =
        specialist.procedures.iter().filter(|name| settings.procedures.get(*name).is_some_and(|p| p.default));
    faults.require(defaults.count() <= 1, at("procedures"), "only one of these can be the default");
    let circle = comes_back(name, settings.specialists.len(), |at| settings.specialists.get(at)?.fallback.as_deref());
    faults.require(!circle, at("fallback"), "the fallbacks go in a circle");
    if specialist.kind == OwnerKind::Worker {
        let waits = specialist.accept_within.or(specialist.answer_within).is_some() || specialist.fallback.is_some();
        faults.require(!waits, at("kind"), "accept_within, answer_within and fallback are for external and human ones");
    } else {
        let runs = specialist.model.is_some() || !specialist.tools.is_empty() || !specialist.procedures.is_empty();
        faults.require(!runs, at("kind"), "only a worker has a model, tools or procedures");
        faults.require(specialist.mode.is_none(), at("mode"), "only a worker has a mode");
    }
    let is_queue = specialist.kind == OwnerKind::Human;
    faults.require(is_queue || specialist.hours.is_none(), at("hours"), "only a queue of people has hours");
    let has_no_opening = specialist.hours.as_ref().is_some_and(Hours::is_never_open);
    faults.require(!has_no_opening, at("hours.open"), "give at least one, such as \"mon-fri 09:00-17:00\"");
    let moves_on = specialist.accept_within.or(specialist.answer_within).is_some() || specialist.fallback.is_some();
    faults.require(
        name != HUMAN || !moves_on,
        at("fallback"),
        "`human` is the last resort, and has no deadline or fallback",
    );
}

fn chain(settings: &Settings, name: &str, chain: &Chain, faults: &mut Faults) {
    let path = format!("chains.{name}");
    faults.require(!settings.specialists.contains_key(name), &path, "a specialist has this name too");
    faults.require(!chain.phases.is_empty(), format!("{path}.phases"), "a chain needs a phase");
    faults.require(chain.max_passes > 0, format!("{path}.max_passes"), "must be more than zero");
    for (index, phase) in chain.phases.iter().enumerate() {
        let path = format!("{path}.phases.{index}");
        faults.known(&path, "specialist", &phase.specialist, keys(&settings.specialists));
        if let Some(back) = &phase.sends_back_to {
            faults.known(
                &path,
                "earlier phase",
                back,
                chain.phases[..index].iter().map(|phase| phase.specialist.as_str()),
            );
        }
    }
}

fn tool(settings: &Settings, name: &str, tool: &ToolSettings, faults: &mut Faults) {
    let at = |key: &str| format!("tools.{name}.{key}");
    faults.require(tool.url.is_some() != tool.mcp.is_some(), at("url"), "give `url` or `mcp`");
    faults.require(tool.description.is_some() || tool.mcp.is_some(), at("description"), "this is required");
    faults.all_known(&at("mcp"), "MCP server", &tool.mcp, &settings.mcp);
    faults.require(tool.once_per.is_none() || tool.effect() == Effect::Write, at("once_per"), "this is for writes");
    faults.require(tool.once_within.is_none() || tool.once_per.is_some(), at("once_within"), "this needs `once_per`");
    let is_explained = tool.approval_reason.is_some();
    faults.require(!is_explained || tool.approve_when.is_some(), at("approval_reason"), "this needs `approve_when`");
    faults.all_known(&at("oauth"), "OAuth client", &tool.oauth, &settings.oauth);
    let scope = CONVERSATION.into_iter().chain(["args", "results", "all_results"]);
    for (key, rule) in [("allow_when", &tool.allow_when), ("approve_when", &tool.approve_when)] {
        if let Some(rule) = rule {
            faults.condition(&at(key), rule, scope.clone());
        }
    }
    if let Some(question) = &tool.confirm {
        faults.translated(&at("confirm"), question, scope.clone());
    }
    if let Some(report) = &tool.report {
        faults.translated(&at("report"), report, scope.chain(["result"]));
    }
    if let Some(keep) = &tool.keep {
        faults.argument(&at("keep"), keep, ["result"]);
    }
    for source in tool.bind.values() {
        faults.value(&at("bind"), source, ["customer", "context"]);
    }
    for former in tool.formerly.iter().flatten() {
        let claimants = settings.tools.iter().filter(|(other, tool)| *other == former || tool.was_named(former));
        faults.require(claimants.count() == 1, at("formerly"), &format!("another tool is, or was, `{former}`"));
    }
    tool.faults().into_iter().for_each(|(key, message)| faults.add(at(key), message));
    if let Some(arguments) = tool.argument_names() {
        for key in tool.once_per.iter().flatten() {
            faults.known(at("once_per"), "argument", key, arguments.iter().copied());
        }
        for present in tool.former_arguments.iter().flat_map(BTreeMap::values) {
            faults.known(at("former_arguments"), "argument", present, arguments.iter().copied());
        }
    }
}

fn check(settings: &Settings, name: &str, check: &Check, faults: &mut Faults) {
    let at = |key: &str| format!("checks.{name}.{key}");
    faults.all_known(&at("after"), "tool", &check.after, &settings.tools);
    faults.all_known(&at("call"), "tool", [&check.call], &settings.tools);
    let reads = settings.tools.get(&check.call).is_none_or(|tool| tool.effect() == Effect::Read);
    faults.require(reads, at("call"), "a check can only call a tool that reads");
    let asks = settings.tools.get(&check.call).is_some_and(|tool| tool.confirm.is_some());
    faults.require(!asks, at("call"), "a check cannot call a tool that has `confirm`");
    let scope = ["args", "customer", "context", "details"];
    for argument in check.with.values() {
        faults.argument(&at("with"), argument, scope);
    }
    faults.condition(&at("expect"), &check.expect, scope.into_iter().chain(["result"]));
}
