//! Private notes, in the Markdown that Chatwoot shows its staff.

use serde_json::Value;

use crate::domain::{ActionTaken, Approval, Draft, Handoff, Map, clip, one_line, plain_text};

const MOST_VALUE_BYTES: usize = 2_000;

/// On one line, and unable to make a link, an image, a mention or a heading of its own.
fn literal(text: &str) -> String {
    let line = clip(&one_line(text), MOST_VALUE_BYTES);
    let escaped = line.chars().flat_map(|c| "\\`*[]<>".contains(c).then_some('\\').into_iter().chain([c]));
    // Chatwoot looks for mentions in the raw text.
    escaped.collect::<String>().replace("mention://", "mention: //")
}

fn pairs(fields: &Map) -> impl Iterator<Item = String> {
    fields.iter().map(|(name, value)| format!("{name}: {}", plain_text(value)))
}

fn call(tool: &str, arguments: &Map) -> String {
    format!("{tool} ({})", pairs(arguments).collect::<Vec<_>>().join(", "))
}

fn section(note: &mut String, title: &str, items: impl IntoIterator<Item = String>) {
    let items = items.into_iter().filter(|item| !item.trim().is_empty());
    let list: String = items.map(|item| format!("\n- {}", literal(&item))).collect();
    if !list.is_empty() {
        note.push_str(&format!("\n\n**{title}**{list}"));
    }
}

pub fn handover(handoff: &Handoff) -> String {
    let Handoff { from, to, packet, .. } = handoff;
    let priority: &str = packet.priority.into();
    let mut note = format!("**Handed from {from} to {to}**, priority {priority}\n\n{}", literal(&handoff.message));
    let lines = |text: &str| text.lines().map(str::to_owned).collect::<Vec<_>>();
    let reported = |field: &str| packet.previous.get(field).and_then(Value::as_array).into_iter().flatten();
    let taken = |action: &ActionTaken| {
        format!("{}: {}, {}", call(&action.tool, &action.arguments), <&str>::from(action.state), action.id)
    };
    let failed =
        packet.failed_attempts.iter().map(|tried| format!("{} ({}×): {}", tried.tool, tried.count, tried.error));
    let held =
        packet.pending_approvals.iter().map(|held| format!("{}, {}", call(&held.tool, &held.arguments), held.id));
    let findings =
        reported("findings").map(|found| format!("{}: {}", plain_text(&found["severity"]), plain_text(&found["text"])));
    section(&mut note, "The customer asks", [packet.customer_query.clone()]);
    section(&mut note, "Also asked for", packet.open_requests.iter().map(|request| request.text.clone()));
    section(&mut note, "Details", pairs(&packet.extracted_info));
    section(&mut note, "Actions", packet.actions.iter().map(taken));
    section(&mut note, "Awaiting approval", held);
    section(&mut note, "Did not work", failed);
    section(&mut note, "Findings", reported("summary").map(plain_text).chain(findings));
    section(
        &mut note,
        "Still to do",
        ["next_actions", "remaining_work", "open_questions"].into_iter().flat_map(reported).map(plain_text),
    );
    section(&mut note, "So far", lines(&packet.context_summary));
    note
}

pub fn draft(draft: &Draft) -> String {
    let mut note = "**Baton has drafted a reply.** Send it from Baton's console. Replying here takes over.".to_owned();
    section(&mut note, "The draft", draft.text.lines().filter(|line| !line.is_empty()).map(str::to_owned));
    note
}

pub fn approval_needed(approval: &Approval) -> String {
    format!(
        "**Approval needed** for {}\n\n{}\n\nApprove or reject `{}` in Baton's console by {}.",
        literal(&call(&approval.tool, &approval.arguments)),
        literal(&approval.reason),
        approval.id,
        approval.expires_at
    )
}

pub fn approval_decided(approval: &Approval) -> String {
    let by = approval.decided_by.as_deref().map(|name| format!(" by {}", literal(name))).unwrap_or_default();
    let asked = literal(&call(&approval.tool, &approval.arguments));
    let comment = literal(approval.comment.as_deref().unwrap_or_default());
    format!("{asked} was **{}**{by}. {comment}", <&str>::from(approval.state)).trim_end().to_owned()
}

pub fn action_finished(action: &ActionTaken) -> String {
    format!("{}: **{}**, `{}`", literal(&call(&action.tool, &action.arguments)), <&str>::from(action.state), action.id)
}
