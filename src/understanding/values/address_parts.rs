//! A postal address as its parts, for a system that wants them apart. It reads addresses that are written as in the
//! United States, Canada and Britain: the house number first, and the postcode after the town.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Mode, contact, mentions::Mention};

const STATES: &str = "AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,\
    DC District of Columbia,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,KS Kansas,\
    KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,MS Mississippi,MO Missouri,\
    MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,NC North Carolina,\
    ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,SC South Carolina,SD South Dakota,\
    TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,WV West Virginia,WI Wisconsin,WY Wyoming";
const PROVINCES: &str = "AB|BC|MB|NB|NL|NS|NT|NU|ON|PE|QC|SK|YT";
const COUNTRIES: &str = r"U\.?S\.?A\b\.?|(?-i:US)\b|United States(?: of America)?|Canada|(?-i:UK)\b|United Kingdom";
const UNIT: &str = r"(?:(?:suite|ste|apt|apartment|unit|flat|floor|room)\.? ?#?|#) ?[a-z]?[0-9]+[a-z]?\b";
const STREET_ENDINGS: &str = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|square|\
    terrace|close|crescent|circle|highway|parkway";

fn states() -> impl Iterator<Item = (&'static str, &'static str)> {
    STATES.split(',').filter_map(|state| state.split_once(' '))
}

fn pattern(expression: &str) -> Regex {
    Regex::new(&format!("(?i){expression}")).expect("a valid pattern")
}

/// An answer that is not a whole address has only `line1`, so that the desk can say what is missing.
pub fn find(text: &str, mode: Mode) -> Vec<Mention> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let states: Vec<_> = states().flat_map(|(code, name)| [name, code]).collect();
        let (states, gap, word) = (states.join("|"), r"[,\s]+", r"[\p{L}][\p{L}.'’-]*");
        // A numbered street, such as "5th", is the only number between the house's and the unit's.
        let street = format!(r"[0-9]{{1,6}}[a-z]?(?: (?:{word}|[0-9]+(?:st|nd|rd|th))){{1,5}}?");
        let postcode =
            r"[0-9]{5}(?:-[0-9]{4})?|[a-z][0-9][a-z] ?[0-9][a-z][0-9]|[a-z]{1,2}[0-9][0-9a-z]? [0-9][a-z]{2}";
        let label = r"(?:(?:zip|postal|post) ?(?:code)?:? ?)?";
        pattern(&format!(
            r"(?:(?<unit_first>{UNIT}){gap})?\b(?<place>{street}(?:{gap}{UNIT})?(?:{gap}{word}){{1,4}}?)(?:{gap}(?<state>{states}|{PROVINCES})\.?)?(?:{gap}(?<country_first>{COUNTRIES}))?{gap}{label}(?<postcode>{postcode})\b(?:{gap}(?<country>{COUNTRIES}))?"
        ))
    });
    let whole = ADDRESS.captures_iter(text).filter_map(|groups| {
        let part = |name| groups.name(name).map(|part| part.as_str());
        let mut state = part("state");
        let mut place = part("place")?.to_owned();
        // "New York" or "Washington" is the town, if no other is named.
        if split_place(&place).is_none() {
            place = format!("{place}, {}", state.take()?);
        }
        let (line1, line2, city) = split_place(&place)?;
        let code = |state: &str| {
            let named = states().find(|(_, name)| name.eq_ignore_ascii_case(state));
            named.map_or_else(|| state.to_uppercase(), |(code, _)| code.to_owned())
        };
        let value = json!({
            "line1": line1,
            "line2": line2.or(part("unit_first")),
            "city": city,
            "state": state.map(code),
            "postcode": part("postcode")?.to_uppercase(),
            "country": part("country").or(part("country_first")),
        });
        Some(Mention { span: groups.get_match().range(), value })
    });
    let whole: Vec<_> = whole.collect();
    if !whole.is_empty() {
        return whole;
    }
    let partial = |line1: Value| json!({"line1": line1, "line2": null, "city": null, "state": null, "postcode": null, "country": null});
    let mentions = contact::addresses(text, mode).into_iter();
    mentions.map(|Mention { span, value }| Mention { span, value: partial(value) }).collect()
}

/// The street, the unit and the town.
fn split_place(place: &str) -> Option<(&str, Option<&str>, &str)> {
    static WITH_UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\s{UNIT}")));
    static BREAK: LazyLock<Regex> = LazyLock::new(|| pattern(r"[,\n]| in "));
    static ENDING: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r" (?:{STREET_ENDINGS})\b\.?")));
    let unit = WITH_UNIT.find(place);
    let (street_end, city_start) = match (unit, BREAK.find(place)) {
        (Some(found), _) | (None, Some(found)) => (found.start(), found.end()),
        (None, None) => ENDING.find(place).map(|ending| (ending.end(), ending.end()))?,
    };
    let is_a_gap = |c: char| c == ',' || c.is_whitespace();
    let city = place[city_start..].trim_matches(is_a_gap);
    let city = Some(city.strip_prefix("in ").unwrap_or(city)).filter(|city| !city.is_empty())?;
    Some((place[..street_end].trim_matches(is_a_gap), unit.map(|unit| unit.as_str().trim()), city))
}
