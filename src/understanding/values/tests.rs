use jiff::civil::date;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

/// A Tuesday.
const TODAY: Date = date(2026, 3, 10);

fn read(declaration: &str, mode: Mode, text: &str) -> Value {
    values(&toml::from_str(declaration).unwrap(), text, mode, TODAY).into()
}

/// Each case is a text, and its values joined by ` + `.
#[track_caller]
fn check(declaration: &str, mode: Mode, cases: &[(&str, &str)]) {
    let as_text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Object(money) => format!("{} {}", money["amount"], money["currency"].as_str().unwrap_or("?")),
        other => other.to_string(),
    };
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let found =
            read(declaration, mode, text).as_array().unwrap().iter().map(as_text).collect::<Vec<_>>().join(" + ");
        (found != *expected).then(|| format!("{text:?} gave {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

const INVOICE: &str = "pattern = 'inv[- ]?(\\d+)'\nanswer_pattern = '\\b(\\d{4,})\\b'\nvalue = 'INV-$1'";

#[test]
fn details_are_found_and_normalised() {
    let desk = r#"
        details.invoice = { pattern = 'inv[- ]?(\d+)', answer_pattern = '(\d{4})', value = "INV-$1" }
        details.amount = { pattern = '\$([\d.,]+)|([\d.,]+) euros', number = true }
        details.service.one_of = { api = 'endpoint', web_app = ['site', 'dash board'] }
        details.copies = { type = 'email', many = true }"#;
    let desk: Settings = toml::from_str(desk).unwrap();
    let found = details(&desk, "The dashboards and the endpoint billed inv 1001 at 49,50 euros. Tell a@b.org", TODAY);
    let expected = json!({"amount": 49.5, "invoice": "INV-1001", "service": "web_app", "copies": ["a@b.org"]});
    assert_eq!(Value::Object(found), expected);
    assert!(details(&desk, "since 2024, on a website", TODAY).is_empty());
    assert_eq!(answer(&desk, "invoice", "it's 1003", TODAY), Some(json!("INV-1003")));
    assert_eq!(answer(&desk, "service", "API", TODAY), Some(json!("api")));
    assert_eq!(answer(&desk, "invoice", "no idea", TODAY), None);
    assert_eq!(answer(&desk, "reason", " too dear ", TODAY), Some(json!("too dear")));
}

#[test]
fn a_negated_or_an_old_value_is_not_taken() {
    let invoices = [
        ("not INV-1003, it's INV-1001", "INV-1001"),
        ("oh sorry, not 1002, 1001", "INV-1001"),
        ("1001 instead of INV-1003", "INV-1001"),
        ("1002, sorry I meant 1001", "INV-1001"),
        ("it isn't 1002", ""),
        ("don't touch 1003, do 1001", "INV-1001"),
        ("anything but 1001", ""),
        ("I don't recognise INV-1001", "INV-1001"),
        ("my old invoice INV-7", "INV-7"),
        ("it was in March 2026", ""),
    ];
    check(INVOICE, Mode::Answer, &invoices);
    let emails = [
        ("change my email to new@example.org from old@example.org", "new@example.org"),
        ("from old@example.org to new@example.org.", "new@example.org"),
        ("to new@example.org, the old one is old@example.org", "new@example.org"),
        ("old@example.org is dead, use 'new@example.org'", "new@example.org"),
        ("my old address was old@example.org", ""),
    ];
    check("type = 'email'", Mode::Mention, &emails);
    check(r"pattern = '(?s)^(?:.*[^a-z@.])?([a-z]+@[a-z.]+[a-z])'", Mode::Mention, &emails);
    let services = [
        ("restart the website, not sync", "web"),
        ("sync is fine now, but the website won't load", "web"),
        ("the website won't sync", "sync"),
        ("I'm not seeing sync happen", "sync"),
    ];
    check("one_of = { sync = '.*sync', web = ['website'] }", Mode::Mention, &services);
}

#[test]
fn a_list_gives_each_of_its_values() {
    let cases = [
        ("refund INV-1001 and INV-1003", "INV-1001 + INV-1003"),
        ("inv 1001, inv 1002 & 1003", "INV-1001 + INV-1002 + INV-1003"),
        ("INV-1001 is wrong compared to last year, unlike INV-1001", "INV-1001"),
    ];
    check(INVOICE, Mode::Mention, &cases);
}

#[test]
fn phone_numbers_are_told_from_other_numbers() {
    let answers = [
        ("it's (202) 555-0147.", "(202) 555-0147"),
        ("+44 20 7946 0958 thanks", "+44 20 7946 0958"),
        ("06.12.34.56.78", "06.12.34.56.78"),
        ("was 202 555 0101, now 202 555 0199", "202 555 0199"),
        ("it changed on 2026-12-01", ""),
        ("INV-10012345", ""),
        ("555", ""),
    ];
    check("type = 'phone'", Mode::Answer, &answers);
    check("type = 'phone'", Mode::Mention, &[("order 20255501", ""), ("my mobile is 2025550147", "2025550147")]);
}

#[test]
fn a_name_is_told_from_the_words_around_it() {
    let answers = [
        ("Robin Vale", "Robin Vale"),
        ("I am Robin Vale", "Robin Vale"),
        ("sure, robin o'neil-vale please", "robin o'neil-vale"),
        ("it should be Ana de la Cruz thanks", "Ana de la Cruz"),
        ("Robin J. Vale.", "Robin J. Vale"),
        ("not Robin Vale, Robin Hale", "Robin Hale"),
        ("王小明", "王小明"),
        ("oops Vale, with one l. Robin Vale", "Robin Vale"),
        ("no espera, mejor no", ""),
        ("Minh Do", "Minh Do"),
        ("Vale & Sons", "Vale & Sons"),
        ("it's Robin Vale and thanks", "Robin Vale"),
        ("robin.vale@example.org", ""),
        ("actually nah, leave it", ""),
        ("one moment please", ""),
        ("the one on my passport", ""),
        ("really?", ""),
    ];
    check("type = 'name'", Mode::Answer, &answers);
    let mentions = [
        ("change my name from Robin Vale to Robin Hale", "Robin Hale"),
        ("My name is Robin Vale and my order is late", "Robin Vale"),
        ("Hi, I'm Robin Vale and I need to change my name", ""),
        ("change my name to my married one", ""),
        ("I'm furious", ""),
    ];
    check("type = 'name'", Mode::Mention, &mentions);
}

#[test]
fn an_address_runs_to_the_end_of_its_sentence() {
    let mentions = [
        ("send it to 12 High Street, Leeds LS1 4AB please", "12 High Street, Leeds LS1 4AB"),
        ("from 1 Old Road, York to 9 Elm Ave, Austin, TX 78701. Can you do that today?", "9 Elm Ave, Austin, TX 78701"),
        ("Bitte an Hauptstraße 5, 10115 Berlin", "Hauptstraße 5, 10115 Berlin"),
        ("I bought 2 chairs", ""),
    ];
    check("type = 'address'", Mode::Mention, &mentions);
    let answers = [
        ("it's Rose Cottage\nUpper Slaughter\nGL54 2JD", "Rose Cottage, Upper Slaughter, GL54 2JD"),
        ("I moved 3 weeks ago", ""),
    ];
    check("type = 'address'", Mode::Answer, &answers);
}

#[test]
fn numbers_are_read_in_either_convention() {
    for (text, value) in
        [("1,234.50", 1234.5), ("1.234,50", 1234.5), ("1,234", 1234.0), ("49.", 49.0), ("0.125", 0.125)]
    {
        assert_eq!(number(text).and_then(|number| number.as_f64()), Some(value), "{text}");
    }
    assert_eq!(number(",."), None);
    let cases = [
        ("No, make it 3", "3"),
        ("twenty-one seats", "21"),
        ("-4", "-4"),
        ("the blue one", ""),
        ("A-12 for $5 on 3 May at 10:30", ""),
    ];
    check("type = 'number'", Mode::Answer, &cases);
}

#[test]
fn money_has_an_amount_and_a_currency() {
    let mentions = [
        ("1 250,50 €", "1250.5 EUR"),
        ("INV-1001 $49", "49 USD"),
        ("forty-nine quid", "49 GBP"),
        ("about 1.5k dollars", "1500 USD"),
        ("SEK 300", "300 SEK"),
        ("12 dollars and 5 cents", "12.05 USD"),
        ("me cobraron veinte euros por la factura", "20 EUR"),
        ("I paid 30 for it", "30 ?"),
        ("not $20, $30", "30 USD"),
        ("I was charged 2 times", ""),
        ("REFUND ALL 3", ""),
    ];
    check("type = 'money'", Mode::Mention, &mentions);
    check("type = 'money'", Mode::Answer, &[("49.90", "49.9 ?")]);
}

#[test]
fn dates_count_from_the_day_of_writing() {
    let cases = [
        ("2026-12-01", "2026-12-01"),
        ("on 3/4/2026", "2026-04-03"),
        ("4/25/26", "2026-04-25"),
        ("the third of April", "2026-04-03"),
        ("Dec 28th, 2025", "2025-12-28"),
        ("yesterday", "2026-03-09"),
        ("the day after tomorrow", "2026-03-12"),
        ("two weeks ago", "2026-02-24"),
        ("last Friday", "2026-03-06"),
        ("Friday next week", "2026-03-20"),
        ("the 2nd of next month", "2026-04-02"),
        ("el 5 de mayo de 2026", "2026-05-05"),
        ("vor 3 Tagen", "2026-03-07"),
        ("move it from Monday to Thursday", "2026-03-12"),
        ("Guten Morgen", ""),
        ("the 2nd charge in March 2026", ""),
        ("30 February 2026", ""),
        ("you may open 24/7", ""),
    ];
    check("type = 'date'", Mode::Mention, &cases);
    let past = [("Friday", "2026-03-06"), ("June 1", "2025-06-01"), ("on the 12th", "2026-02-12")];
    check("type = 'date'\nprefer = 'past'", Mode::Mention, &past);
    let future = [("Friday", "2026-03-13"), ("Feb 1", "2027-02-01"), ("3/4/2026", "2026-03-04")];
    check("type = 'date'\nprefer = 'future'\nmonth_first = true", Mode::Mention, &future);
}

#[test]
fn a_pattern_says_where_a_typed_value_is() {
    let cases = [("I paid $5, and the tip was $2", "2 USD"), ("I paid $5", "")];
    check("type = 'money'\npattern = 'tip was (\\S+)'", Mode::Mention, &cases);
}

#[test]
fn an_address_is_split_into_its_parts() {
    for (text, expected) in [
        ("send it to 12 Mill Lane, Apt 4, Salem, OR 97301 please", "12 Mill Lane|Apt 4|Salem|OR|97301|"),
        ("7 W 5th Street Santa Fe New Mexico 87501, USA", "7 W 5th Street||Santa Fe|NM|87501|USA"),
        ("Suite 20, 9 Elm Road, New York, NY, 10001", "9 Elm Road|Suite 20|New York|NY|10001|"),
        ("12 Mill Lane, Leeds ls1 4ap", "12 Mill Lane||Leeds||LS1 4AP|"),
        ("12 Mill Lane", "12 Mill Lane|||||"),
    ] {
        let address = &read("type = 'address'\nparts = true", Mode::Answer, text)[0];
        let parts = ["line1", "line2", "city", "state", "postcode", "country"];
        assert_eq!(parts.map(|part| address[part].as_str().unwrap_or_default()).join("|"), expected);
    }
}

#[test]
fn one_answer_can_give_several_details() {
    let desk = r"
        details.name.type = 'name'
        details.zip.pattern = '\b\d{5}\b'
        details.check_in.type = 'date'
        details.check_out.type = 'date'";
    let desk: Settings = toml::from_str(desk).unwrap();
    let stay = json!({"check_in": "2026-04-03", "check_out": "2026-04-05"});
    for (asked, text, expected) in [
        (["name", "zip"], "Robin Vale, 19122", json!({"name": "Robin Vale", "zip": "19122"})),
        (["name", "zip"], "zip 19122 and my name is Robin Vale", json!({"name": "Robin Vale", "zip": "19122"})),
        (["name", "zip"], "19122", json!({"zip": "19122"})),
        (["check_in", "check_out"], "from 3 April to 5 April", stay.clone()),
        (["check_in", "check_out"], "check out 5 April, checking in 3 April", stay),
        (["check_in", "check_out"], "check-out is 5 April", json!({"check_out": "2026-04-05"})),
    ] {
        assert_eq!(Value::Object(several(&desk, &asked.map(String::from), text, TODAY)), expected, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..ProptestConfig::with_cases(200) })]

    #[test]
    fn no_text_makes_a_reader_panic(
        text in "(not |to |é|ß|€|\\$| |\u{a0}|\n|[0-9]{1,12}|[-/.,:()+@']|in |years|from tomorrow|May|name is |Rue|street|inv|k|王){0,14}"
    ) {
        let types = ["email", "phone", "name", "address", "number", "money", "date", "text"];
        for declaration in types.map(|kind| format!("type = '{kind}'")) {
            read(&declaration, Mode::Answer, &text);
        }
        read("type = 'address'\nparts = true", Mode::Answer, &format!("1 {text} 12345"));
    }
}
