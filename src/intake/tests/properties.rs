use base64::{Engine, prelude::BASE64_STANDARD};
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::cleaned;
use crate::{
    domain::TextFormat::{Email, Html, Text},
    intake::{clean, language},
    understanding::{is_courtesy, says_nothing, wants_human, yes_or_no},
};

const FRAGMENTS: &str = "\n|\r\n|\n\n|> |-- \n|--b\n|--b--\n|From: a@example.com\n|Subject: Re: |Sent: today\n|\
    Content-Type: multipart/mixed; boundary=b\n|Content-Type: message/rfc822\n|Content-Type: text/html; charset=utf-16\n|\
    Content-Transfer-Encoding: base64\n|Content-Transfer-Encoding: quoted-printable\n|=?gbk?Q?=|?=|=E9|<|>|<!--|<pre>|\
    <blockquote>|</div>|<a href=\"http|<style>|&#0;|&#x1b;|&|On 3 Mar 2026 10:15 A wrote:\n|--- Forwarded message ---\n|\
    Thanks,\n|4111 |DE89|\0|İ|é|語|👍|. |? |yes |agent ";

fn soup() -> impl Strategy<Value = String> {
    let fragment = select(FRAGMENTS.split('|').collect::<Vec<_>>()).prop_map(String::from);
    vec(prop_oneof![6 => fragment, 1 => any::<char>().prop_map(String::from)], 0..60).prop_map(|parts| parts.concat())
}

fn sentence() -> impl Strategy<Value = String> {
    vec("[a-zéüñ]{1,9}", 3..15).prop_map(|words| format!("My {}?", words.join(" ")))
}

fn encoded(text: &str, base64: bool) -> String {
    let (name, body) = match base64 {
        true => ("base64", BASE64_STANDARD.encode(text)),
        false => ("quoted-printable", text.bytes().map(|byte| format!("={byte:02X}")).collect()),
    };
    format!("From: a@example.com\nContent-Transfer-Encoding: {name}\n\n{body}")
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_input_gives_bounded_printable_text_or_a_cause(raw in soup(), most_bytes in 0..400_usize) {
        for (raw, format) in [(&raw, Text), (&raw, Html), (&format!("To: b@example.com\n{raw}"), Email)] {
            let Ok(cleaned) = clean(raw, format, most_bytes) else { continue };
            prop_assert!(!cleaned.text.is_empty() && cleaned.text.len() <= most_bytes + 8);
            prop_assert!(cleaned.cut.is_none() || cleaned.original.is_some());
            let both = cleaned.text + &cleaned.original.unwrap_or_default();
            prop_assert!(!both.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        }
        prop_assert!(language(&raw).is_none_or(|code| code.len() == 2));
        prop_assert!(!(says_nothing(&raw) && (is_courtesy(&raw) || wants_human(&raw) || yes_or_no(&raw).is_some())));
    }

    #[test]
    fn new_text_is_found_above_any_quotation(new in sentence(), old in vec(sentence(), 1..5), base64: bool) {
        let body = format!("{new}\n\nOn 3 Mar 2026, Desk wrote:\n> {}", old.join("\n> "));
        let html = body.replace('>', "&gt;").replace('\n', "<br>");
        for (raw, format) in [(encoded(&body, base64), Email), (html, Html), (body, Text)] {
            let cleaned = cleaned(&raw, format);
            prop_assert_eq!(&cleaned.text, &new);
            prop_assert!(cleaned.original.unwrap().contains(&old[0]));
        }
    }

    #[test]
    fn no_card_is_kept(start in "(4[0-9]|5[1-5])[0-9]{13}", gap in "[ .-]?", before in sentence(), base64: bool) {
        let weigh = |(at, digit): (usize, u8)| if at % 2 == 0 { [0, 2, 4, 6, 8, 1, 3, 5, 7, 9][usize::from(digit)] } else { digit };
        let sum: u8 = start.bytes().map(|byte| byte - b'0').enumerate().map(weigh).sum();
        let digits = format!("{start}{}", (10 - sum % 10) % 10);
        let card = [&digits[..4], &digits[4..8], &digits[8..12], &digits[12..]].join(&gap);
        let cleaned = cleaned(&encoded(&format!("{before} {card}"), base64), Email);
        let masked = format!("{before} {}", ["****", "****", "****", &digits[12..]].join(&gap));
        prop_assert!(cleaned.original.unwrap().ends_with(&masked));
        prop_assert_eq!(cleaned.text, masked);
    }
}
