use serde_json::{Value, json};

use super::{Argument, Expression, Template};
use crate::domain::Map;

fn scope() -> Map {
    let items = json!([{"name": "lamp", "price": 80}, {"name": "desk", "price": 45.5}]);
    let args = json!({"amount": 49.0, "text": "250", "nothing": null, "tags": ["a"], "blank": ""});
    Map::from_iter([("args".to_owned(), args), ("items".to_owned(), items)])
}

fn expression(source: &str) -> Expression {
    Expression::try_from(source.to_owned()).unwrap()
}

fn template(source: &str) -> Template {
    Template::try_from(source.to_owned()).unwrap()
}

fn holds(source: &str) -> Result<bool, String> {
    expression(source).holds(&scope())
}

#[test]
fn sound_conditions_have_an_answer() {
    for source in [
        "args.amount == 49 and 0 < args.amount <= 100",
        "args.amount * 2 > 97.5",
        "'a' in args.tags and 'b' not in args.tags",
        "args.nothing == none and args.missing is undefined",
        "args.missing.deeper | default(1) == 1",
        "args.text | length == 3 or args.missing",
        "not args.nothing is eq(404)",
        "-7 // 2 == -4 and -7 % 2 == 1",
    ] {
        assert_eq!(holds(source), Ok(true), "{source}");
        assert_eq!(expression(source).flaw_as_condition(), None);
    }
    assert_eq!(holds("args.amount > 100"), Ok(false));
}

#[test]
fn undefined_names_and_mixed_types_are_errors() {
    for source in [
        "args.text > 100",
        "args.text != 250",
        "args.nothing < 100",
        "args.missing != 1",
        "not args.missing",
        "nobody.id == 'x'",
        "1 not in args.tags",
        "args.text",
        "args.text and true",
        "args.amount / 0 > 1",
        "args.text + 1 > 1",
        "args.text * 2 == '250250'",
        "args.tags + 'b' == ['a', 'b']",
        "items | map(attribute='prise') | sum < 100",
        "items | sum(attribute='prise') < 100",
        "items | map(attribute='name') | sum < 100",
        "items | selectattr('prise', 'gt', 100) | length > 0",
        "args.tags | select('lt', 100) | length > 0",
        "args.missing[1:] == []",
        "{'a': args.missing} | length == 1",
    ] {
        assert!(holds(source).is_err(), "{source}");
    }
    for source in ["{% if args.text > 100 %}much{% endif %}", "{{ args.missing }}", "{{ args.missing < 1 }}"] {
        assert!(template(source).render(&scope()).is_err(), "{source}");
    }
}

#[test]
fn a_condition_an_argument_and_a_reply_agree() {
    for (source, expected) in [
        ("items | map(attribute='price') | sum", json!(125.5)),
        ("items | sum(attribute='price') > 100", json!(true)),
        ("items | selectattr('price', 'gt', 50) | map(attribute='name') | list", json!(["lamp"])),
        ("items | map(attribute='colour', default='-') | join", json!("--")),
        ("(items | sort(attribute='price', reverse=false) | first).name", json!("desk")),
        ("args.tags + ['b']", json!(["a", "b"])),
        ("args.text + '0'", json!("2500")),
        ("items[1:] | length", json!(1)),
        ("args.text[:2]", json!("25")),
        ("items | reverse | map(attribute='name') | first", json!("desk")),
        ("args.blank or 'friend'", json!("friend")),
        ("{'a': 1, 'b': 2}[args.tags[0]]", json!(1)),
        ("args.tags[0] in ('a', 'b')", json!(true)),
        ("range(3) | list", json!([0, 1, 2])),
        ("dict(total=args.amount | round(precision=1) | int)", json!({"total": 49})),
        ("args.amount | money", json!("49.00")),
    ] {
        let argument = Argument::try_from(Value::from(format!("{{{{ {source} }}}}"))).unwrap();
        assert_eq!((argument.value(&scope()), expression(source).flaw()), (Ok(expected.clone()), None), "{source}");
        assert_eq!(holds(&format!("({source}) == {expected}")), Ok(true), "{source}");
        let reply = template(&format!("{{{{ ({source}) | tojson }}}}")).render(&scope()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&reply).unwrap(), expected, "{source}");
    }
}

#[test]
fn a_reply_may_ask_whether_there_is_a_value() {
    let source = "{% if args.tags %}a{% endif %}{% if args.nothing > 0 or args.nothing == 404 %}b{% endif %}";
    assert_eq!(template(source).render(&scope()).as_deref(), Ok("a"));
}

#[test]
fn every_name_that_is_read_is_reported() {
    let mut names: Vec<_> = expression("a[b:c] | f(k=d) + {e: g}[h] if i else (j,)").names().iter().cloned().collect();
    names.sort();
    assert_eq!(names, ["a", "b", "c", "d", "e", "g", "h", "i", "j"]);
}

#[test]
fn what_can_never_run_is_found_without_running_it() {
    for (source, cause) in [
        ("items | summ > 1", "no filter named `summ`"),
        ("items | map('shout') | first == 'A'", "no filter named `shout`"),
        ("items | selectattr('price', 'above', 1) | length > 0", "no test named `above`"),
        ("args.text is numeric", "no test named `numeric`"),
        ("args.text.startswith('2')", "no methods"),
        ("args.text | upper(1, 2) == 'A'", "does not take these arguments"),
        ("items | map(atribute='price') | length > 0", "does not take these arguments"),
        ("items | sum(atribute='price') > 0", "does not take these arguments"),
        ("items | sort(atribute=args.text) | length > 0", "does not take these arguments"),
        ("args.amount | round('x') > 0", "does not take these arguments"),
        ("args.amount is divisibleby", "does not take these arguments"),
        ("items | length > '1'", "cannot compare"),
        ("items | list > 3", "cannot compare"),
        ("items | sum > '1'", "cannot compare"),
        ("'a' - args.amount > 1", "expected a number"),
    ] {
        for flaw in [
            expression(source).flaw_as_condition(),
            template(&format!("{{% for item in items %}}{{{{ {source} }}}}{{% endfor %}}")).flaw(),
        ] {
            assert!(flaw.as_ref().is_some_and(|flaw| flaw.contains(cause)), "{source}: {flaw:?}");
        }
    }
    for source in
        ["items | length", "args.amount + 1", "args.a and 1", "not items | length", "1 / 0 > 1", "args(1) > 1"]
    {
        assert!(expression(source).flaw_as_condition().is_some(), "{source}");
    }
    assert!(expression("args.amount * 'x' > 1").flaw_as_condition().is_some());
    for source in ["{% include 'other' %}", "{{ args(1) }}", "{% for item in items %}{{ loop.nope() }}{% endfor %}"] {
        assert!(template(source).flaw().is_some(), "{source}");
    }
    for source in [
        "{{ '%s of %s' | format(args.text, 2) }} {{ '-' * 3 }} {{ args.text | replace(args.text, args.blank) }}",
        "{% macro hi(name) %}{{ caller() }}{{ name }}{% endmacro %}{% call hi('a') %}b{% endcall %}",
        "{{ items | map(attribute=args.blank or 'name') | join(args.text) }} {{ args.text is startingwith(args.text) }}",
        "{{ args.amount | round(args.tags | length) }} {{ args.amount is gt(1.5) }} {{ args.text | int + range(2) | sum }}",
        "{{ items | batch(2) | length }} {{ args | dictsort | length }} {{ args.text | split('5') | last | float | abs }}",
        "{% for item in [items] recursive %}{% if item is sequence %}{{ loop(item) }}{% endif %}{% endfor %}",
    ] {
        assert_eq!((template(source).flaw(), template(source).render(&scope()).err()), (None, None), "{source}");
    }
    assert_eq!(template("{% for item in items %}{{ loop.cycle('a', 'b') }}{% endfor %}").flaw(), None);
}

#[test]
fn a_huge_expression_is_refused() {
    let long_sum = "1 + ".repeat(2_000) + "1";
    assert!(Expression::try_from(long_sum.clone()).unwrap_err().contains("operations deep"));
    assert!(Template::try_from(format!("{{{{ {long_sum} }}}}")).unwrap_err().contains("operations deep"));
    assert!(Expression::try_from(long_sum.repeat(100)).unwrap_err().contains("bytes"));
    assert_eq!(holds(&("args.amount == 1 or ".repeat(200) + "true")), Ok(true));
}

#[test]
fn tables_and_dates_have_filters() {
    for (source, expected) in [
        ("{{ items[0] | describe }}", "name: lamp, price: 80"),
        ("{{ items[0] | values | last }}", "80"),
        ("{{ '2026-03-01T23:30:00-05:00' | date }}", "2026-03-02"),
        ("{{ 86400 | date('%d %B %Y') }}", "02 January 1970"),
        ("{{ '2026-02-27' | days_until('2026-03-02T08:00:00Z') }}", "3"),
    ] {
        assert_eq!(template(source).render(&scope()).as_deref(), Ok(expected));
    }
    for source in ["{{ 'soon' | date }}", "{{ items | values }}", "{{ 0 | date('%!') }}"] {
        assert!(template(source).render(&scope()).is_err(), "{source}");
    }
}
