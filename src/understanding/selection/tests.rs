use proptest::prelude::*;

use super::*;

/// `spec` is "id; names; key=value, …; price". An id that starts with `!` is not on offer.
fn candidate(spec: &str) -> Candidate {
    let [id, names, features, price] = spec.split(';').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{spec}") };
    let feature =
        |pair: &str| pair.split_once('=').map(|(key, value)| Feature { key: key.into(), value: value.into() });
    Candidate {
        id: id.trim_start_matches('!').to_owned(),
        label: format!("{names} ({features})"),
        names: names.split(", ").filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        features: features.split(", ").filter_map(feature).collect(),
        price: price.parse().ok(),
        is_offered: !id.starts_with('!'),
        ..Candidate::default()
    }
}

/// As it is once its question has been asked.
fn selection(name: &str, many: bool, specs: &[&str]) -> Selection {
    let options: Vec<_> = specs.iter().copied().map(candidate).collect();
    Selection {
        name: name.to_owned(),
        many,
        has_name_lists: options.iter().any(|option| option.names.len() > 1),
        listed: options.iter().filter(|option| option.is_offered).map(|option| option.id.clone()).collect(),
        options,
        pick: Pick { key: name.to_owned(), ..Pick::default() },
        ..Selection::default()
    }
}

fn items() -> Selection {
    let specs = [
        "lamp; Desk Lamp; color=white; 40",
        "red; T-Shirt; color=red, size=XXL; 20",
        "blue; T-Shirt; color=blue, size=M; 18",
        "pump; Bicycle Pump; color=black; 30",
    ];
    selection("items", true, &specs)
}

fn orders() -> Selection {
    let specs = ["#A10001; Desk Lamp, Kite;;", "#A10002; Kite, Teapot;;", "!#A10003; Hammock, Stool;;"];
    selection("orders", true, &specs)
}

fn variants() -> Selection {
    let specs = [
        "blue_m; ; color=blue, size=M, pocket=no; 18",
        "blue_l; ; color=blue, size=L, pocket=no; 19",
        "red_m; ; color=red, size=M, pocket=no; 21",
        "red_xxl; ; color=red, size=XXL, pocket=yes; 17",
        "!green_m; ; color=green, size=M, pocket=no; 15",
    ];
    let replaces = Some(Replaced { current: candidate(specs[0]), chosen_as: None });
    Selection { replaces, ..selection("variant", false, &specs) }
}

fn chosen(mut selection: Selection, ids: &[&str]) -> Selection {
    selection.pick.chosen = ids.iter().map(|id| (*id).to_owned()).collect();
    selection
}

/// The chosen ids, then `?` before each that is undecided, and `!` before each that is rejected.
fn summary(pick: &Pick) -> String {
    let marked = [("", &pick.chosen), ("?", &pick.undecided), ("!", &pick.rejected)];
    let ids = marked.into_iter().flat_map(|(mark, ids)| ids.iter().map(move |id| format!("{mark}{id}")));
    ids.chain(pick.is_missing.then(|| "missing".to_owned())).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(read: impl Fn(&str) -> Vec<Pick>, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let found = read(text).iter().map(summary).collect::<Vec<_>>().join(" / ");
        (found != *expected).then(|| format!("{text:?} gave {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

fn unasked(selection: &Selection, text: &str) -> Vec<Pick> {
    vec![pick_unasked(selection, &[], &[EarlierWords { text, is_an_answer: false }], None)]
}

#[test]
fn an_answer_picks_by_words_position_or_price() {
    let cases = [
        ("the lamp", "lamp"),
        ("the red XXL one", "red"),
        ("bicycel pump and the blue tshirt", "blue pump"),
        ("the second", "red"),
        ("1 and 4", "lamp pump"),
        ("the last one", "pump"),
        ("the cheapest", "blue"),
        ("the most expensive one", "lamp"),
        ("both shirts", "red blue"),
        ("everything", "lamp red blue pump"),
        ("No, that is everything.", ""),
        ("all but the lamp", "red blue pump"),
        ("all except the lamp and the pump", "red blue"),
        ("the pump, not the lamp", "pump"),
        ("not the lamp, the pump", "pump"),
        ("all four", "lamp red blue pump"),
        ("all three", ""),
        ("T-Shirt (color=blue, size=M)", "blue"),
    ];
    check(|text| picks_in(&[items()], true, text), &cases);
}

#[test]
fn an_exception_that_fits_no_option_is_asked_about() {
    let all_are_open = "?lamp ?red ?blue ?pump";
    let cases = [
        ("all but the light", all_are_open),
        ("everything except the inflator", all_are_open),
        ("return everything, but keep the light", all_are_open),
        ("everything, but be quick", "lamp red blue pump"),
    ];
    check(|text| picks_in(&[items()], true, text), &cases);
    check(|text| unasked(&items(), text), &cases);
}

#[test]
fn what_is_ruled_out_is_not_taken() {
    let all = [chosen(items(), &["lamp", "red", "blue", "pump"])];
    check(|text| picks_in(&all, false, text), &[("no, not the lamp, pump or red shirt", "blue")]);
    let only = selection("items", true, &["lamp; Desk Lamp;;"]);
    check(|text| unasked(&only, text), &[("return everything except my lamp", "?lamp")]);
}

#[test]
fn a_bare_yes_describes_no_option() {
    let coats = [selection("items", true, &["hooded; Coat; hood=yes;", "plain; Coat; hood=no;"])];
    check(|text| picks_in(&coats, true, text), &[("yes", ""), ("no", ""), ("hood: yes", "hooded")]);
}

#[test]
fn a_compound_is_known_by_its_ending() {
    let things = selection("items", true, &["wrist; Wristwatch;;", "shelf; Bookshelf;;", "stop; Stop Watch;;"]);
    check(|text| unasked(&things, text), &[("the shelf", "shelf"), ("the watch", "?wrist ?stop")]);
}

#[test]
fn a_name_that_only_tells_the_order_chooses_no_item() {
    let read =
        |text: &str| vec![pick_unasked(&items(), &[orders()], &[EarlierWords { text, is_an_answer: false }], None)];
    let cases = [
        ("return the pump from my lamp order", "pump"),
        ("return the pump in the order with the lamp", "pump"),
        ("return all items of the order that has the lamp and the pump", "lamp red blue pump"),
        ("change all items of my lamp order to the cheapest version", "lamp red blue pump"),
        ("return my lamp order", "lamp"),
        ("return my lamp and pump order", "lamp pump"),
    ];
    check(read, &cases);
}

#[test]
fn of_two_that_fit_neither_is_taken() {
    check(
        |text| picks_in(&[items()], true, text),
        &[("the shirt", "?red ?blue"), ("the lamp and the shirt", "lamp ?red ?blue"), ("I have 2 kids to feed", "")],
    );
    check(|text| unasked(&orders(), text), &[("cancel the order with the kite", "?#A10001 ?#A10002")]);
}

#[test]
fn a_further_answer_narrows_down() {
    let mut open = items();
    open.pick = picks_in(&[items()], true, "the lamp and the shirt").remove(0);
    open.listed.clone_from(&open.pick.undecided);
    check(|text| picks_in(&[open.clone()], true, text), &[("blue", "lamp blue"), ("the first", "lamp red")]);
}

#[test]
fn a_request_can_settle_a_choice_before_it_is_asked() {
    let cases = [
        ("please cancel #A10002", "#A10002"),
        ("cancel a10001 and 10002", "#A10001 #A10002"),
        ("the order with the kite and the teapot", "#A10002"),
        ("cancel all my orders", "#A10001 #A10002"),
        ("the hammock has to go", "!#A10003"),
        ("cancel order #A99999", "missing"),
        ("I want to cancel an order, first thing", ""),
    ];
    check(|text| unasked(&orders(), text), &cases);
}

#[test]
fn a_lone_option_is_taken_unless_something_else_is_named() {
    let lone = selection("orders", true, &["#A10001; Desk Lamp, Kite;;"]);
    check(|text| unasked(&lone, text), &[("cancel my order", "#A10001"), ("cancel order #A20002", "missing")]);
}

#[test]
fn a_replacement_keeps_what_is_not_mentioned() {
    let cases = [
        ("red", "red_m"),
        ("size L please", "blue_l"),
        ("large", "blue_l"),
        ("from blue to red", "red_m"),
        ("one with a pocket", "red_xxl"),
        ("the cheapest", "red_xxl"),
        ("green, otherwise red", "red_m"),
    ];
    check(|text| picks_in(&[variants()], true, text), &cases);
    let green = picks_in(&[variants()], true, "green").remove(0);
    assert_eq!((green.is_settled(), &green.rejected[..]), (false, &["green_m".to_owned()][..]));
}

#[test]
fn a_correction_adds_removes_or_replaces() {
    let settled = [chosen(items(), &["lamp", "pump"])];
    let cases = [
        ("the red shirt too", "lamp red pump"),
        ("only the pump", "pump"),
        ("keep the lamp", "pump"),
        ("you left out the red shirt! add it too", "lamp red pump"),
        ("not just the lamp. return everything", "lamp red blue pump"),
        ("yes, return all two", ""),
        ("no, the blue shirt", "blue"),
        ("yes", ""),
        ("yes, the lamp and the pump", ""),
    ];
    check(|text| picks_in(&settled, false, text), &cases);
    let acted_on = [Selection { is_fixed: true, ..settled[0].clone() }];
    assert_eq!(picks_in(&acted_on, false, "only the pump"), []);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..ProptestConfig::with_cases(300) })]

    #[test]
    fn any_text_picks_only_what_is_on_offer(
        text in "(the |not |all |but |for |to |if |same |lamp|shirts?|kite|red|green|XXL|size|pocket|first|#A1000[0-4]|[0-9]{1,22}|é|王|[ ,.\n@-]){0,16}"
    ) {
        let mut variants = variants();
        variants.replaces.as_mut().unwrap().chosen_as = Some(("items".to_owned(), "blue".to_owned()));
        let selections = [chosen(orders(), &["#A10001"]), chosen(items(), &["blue"]), variants];
        let words = [EarlierWords { text: &text, is_an_answer: false }];
        let before_asking = (0..selections.len()).map(|at| pick_unasked(&selections[at], &selections[..at], &words, None));
        for pick in picks_in(&selections, true, &text).into_iter().chain(before_asking) {
            let selection = selections.iter().find(|selection| selection.pick.key == pick.key).unwrap();
            prop_assert!(pick.chosen.iter().all(|id| selection.option(id).is_some_and(|option| option.is_offered)));
            prop_assert!(selection.many || pick.chosen.len() <= 1);
        }
    }
}
