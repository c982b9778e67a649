//! Feeds Baton's own parsers to libFuzzer. `run` says how. The library exports none of them, so their sources are
//! compiled into this program.
#![no_main]
#![allow(dead_code, unused_imports, reason = "only a part of each module is fuzzed")]

#[path = "../../src/domain/mod.rs"]
mod domain;
#[path = "../../src/expression/mod.rs"]
mod expression;
#[path = "../../src/html/mod.rs"]
mod html;
#[path = "../../src/intake/mod.rs"]
mod intake;
#[path = "../../src/tickets/mod.rs"]
mod tickets;
#[path = "../../src/config/url_template.rs"]
mod url_template;
#[path = "../../src/config/values.rs"]
mod values;

use std::sync::LazyLock;

use serde_json::json;

use self::{
    domain::{Map, TextFormat},
    expression::{Expression, Template},
    tickets::Columns,
    url_template::UrlTemplate,
    values::WebUrl,
};

const MOST_BYTES: usize = 300;

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("BATON_FUZZ").as_deref() {
    Ok("mail") => |input| message(input, TextFormat::Email),
    Ok("html") => |input| message(input, TextFormat::Html),
    Ok("quotes") => |input| message(input, TextFormat::Text),
    Ok("tickets") => ticket_file,
    Ok("expressions") => expression,
    Ok("urls") => url,
    other => panic!("BATON_FUZZ names no parser: {other:?}"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| PARSER(input));

fn message(input: &[u8], format: TextFormat) {
    let Ok(cleaned) = intake::clean(&String::from_utf8_lossy(input), format, MOST_BYTES) else { return };
    assert!(!cleaned.text.is_empty() && cleaned.text.len() <= MOST_BYTES + 8, "its length is out of bounds");
    assert!(cleaned.cut.is_none() || cleaned.original.is_some(), "text was cut, and not kept");
    let stored = cleaned.text + &cleaned.original.unwrap_or_default();
    assert!(!stored.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "a control character is kept");
}

/// The first byte chooses the file's ending, and whether it needs labels.
fn ticket_file(input: &[u8]) {
    let Some((choice, bytes)) = input.split_first() else { return };
    let name = ["a.csv", "a.txt", "a.jsonl", "a"][usize::from(choice % 4)];
    match tickets::read(name, bytes, &Columns { labels_required: choice & 4 != 0, ..Columns::default() }) {
        Ok(tickets) => assert!(tickets.iter().any(|ticket| !ticket.text.is_empty()), "it has no text"),
        Err(message) => assert!(message.starts_with(name), "the error does not name the file"),
    }
}

fn expression(input: &[u8]) {
    static SCOPE: LazyLock<Map> = LazyLock::new(|| {
        let items = json!([{"name": "lamp", "price": 80}, {"name": "é", "price": 4.5, "tags": []}]);
        let args = json!({"amount": 49, "text": "250", "nothing": null, "sure": true});
        Map::from_iter([("args".to_owned(), args), ("items".to_owned(), items)])
    });
    let source = String::from_utf8_lossy(input).into_owned();
    if let Ok(expression) = Expression::try_from(source.clone()) {
        let (_flaws, answer) = ((expression.flaw(), expression.flaw_as_condition()), expression.holds(&SCOPE));
        let value = expression.value(&SCOPE);
        assert!(answer.is_err() || value.ok() == answer.ok().map(Into::into), "a condition and a value disagree");
    }
    if let Ok(template) = Template::try_from(source) {
        let _neither_may_panic = (template.flaw(), template.render(&SCOPE));
    }
}

/// The first line is the template, and the rest is the value of every argument.
fn url(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (written, value) = input.split_once('\n').unwrap_or((&input, "x"));
    let Ok(template) = UrlTemplate::parse(written) else { return };
    let render = |value: &str| template.render(&template.arguments().map(|name| (name.into(), value.into())).collect());
    let (Ok(url), Ok(plain)) = (render(value), render("x")) else { return };
    assert_eq!(url.origin(), template.fixed().origin(), "an argument chose the host");
    assert_eq!(url.path().matches('/').count(), plain.path().matches('/').count(), "an argument left its segment");
    assert_eq!(url.query_pairs().count(), plain.query_pairs().count(), "an argument added a query pair");
}
