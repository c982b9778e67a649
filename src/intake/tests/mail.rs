use base64::{Engine, prelude::BASE64_STANDARD};

use super::{MOST_BYTES, QUESTION, cleaned, judge};
use crate::{
    domain::TextFormat::Email,
    intake::{Cleaned, clean},
};

fn mail(headers: &str, body: &str) -> Cleaned {
    cleaned(&format!("From: Ana <Ana@Example.com>\n{headers}\n\n{body}").replace('\n', "\r\n"), Email)
}

fn multipart(kind: &str, parts: &[&str]) -> Cleaned {
    mail(&format!("Content-Type: multipart/{kind}; boundary=b"), &format!("--b\n{}\n--b--\n", parts.join("\n--b\n")))
}

#[test]
fn the_subject_counts_when_it_adds_something() {
    for (subject, body, text) in [
        ("Double charge", "Please look.", "Double charge\n\nPlease look."),
        ("charged twice", QUESTION, QUESTION),
        ("Re: Double charge", "yes", "yes"),
        ("[External] AW: WG: Rechnung", "ja", "ja"),
        ("Fwd: Double charge", "", "Double charge"),
        ("=?iso-8859-1?Q?D=E9bit=E9?=", "", "Débité"),
        ("=?Shift_JIS?B?kL+LgQ==?=", "", "請求"),
    ] {
        let mail = mail(&format!("Subject: {subject}"), body);
        assert_eq!(
            (mail.text.as_str(), mail.sender.as_deref(), mail.automatic),
            (text, Some("ana@example.com"), false)
        );
    }
}

#[test]
fn charsets_and_encodings_are_decoded() {
    for (parameters, encoding, body, text) in [
        ("charset=iso-8859-1", "quoted-printable", "d=E9bit=\n=E9", "débité"),
        ("charset=iso-8859-1", "8bit", "débité", "débité"),
        ("charset=utf-8", "base64", "ZMOpYml0w6k=", "débité"),
        ("charset=shift_jis", "base64", "kL+LgQ==", "請求"),
        ("x=y", "quoted-printable", "J'ai =E9t=E9 d=E9bit=E9 deux fois", "J'ai été débité deux fois"),
        ("format=flowed", "7bit", "one \nline\ntwo", "one line\ntwo"),
    ] {
        let headers = format!("Content-Type: text/plain; {parameters}\nContent-Transfer-Encoding: {encoding}");
        assert_eq!(mail(&headers, body).text, text);
    }
}

#[test]
fn the_body_is_found_among_the_parts() {
    let (plain, html) = (format!("\n{QUESTION}"), format!("Content-Type: text/html\n\n<p>{QUESTION}</p>"));
    let pdf = "Content-Type: application/pdf; name=bill.pdf\nContent-Transfer-Encoding: base64\n\nJVBERg==";
    let attached = format!("Content-Type: message/rfc822\n\nFrom: b@example.com\nSubject: Hi\n\n{QUESTION}");
    assert_eq!(multipart("alternative", &[&plain, &html]).text, QUESTION);
    assert_eq!(multipart("alternative", &["Content-Type: text/plain\n\n ", &html]).text, QUESTION);
    assert_eq!(multipart("mixed", &[&html, pdf]).text, QUESTION);
    assert_eq!(multipart("mixed", &[&attached]).text, QUESTION);
    assert_eq!(multipart("mixed", &[pdf]).text, "[Attached: bill.pdf]");
    assert_eq!(mail("Content-Type: multipart/mixed; boundary=lost", QUESTION).text, QUESTION);
    assert_eq!(cleaned(QUESTION, Email).text, QUESTION);
}

#[test]
fn cards_are_masked_inside_encoded_parts() {
    let body = "Content-Transfer-Encoding: quoted-printable\n\nCard 4111 11=\n11 1111 1111";
    let file = format!(
        "Content-Type: text/csv\nContent-Disposition: attachment\nContent-Transfer-Encoding: base64\n\n{}",
        BASE64_STANDARD.encode("paid,5555555555554444")
    );
    let mail = multipart("mixed", &[body, &file]);
    let original = mail.original.unwrap();
    assert_eq!(mail.text, "Card **** **** **** 1111");
    assert!(original.contains(&mail.text) && original.contains("paid,************4444"), "{original}");
}

#[test]
fn automatic_mail_is_marked_even_when_empty() {
    judge(
        |header| mail(header, "").automatic,
        true,
        "Auto-Submitted: auto-replied|Precedence: Bulk|List-Id: <a.example.com>|Return-Path: <>|X-Autoreply: yes|\
         Subject: Automatic reply: Hi|Subject: Réponse automatique : Hi|Content-Type: multipart/report; boundary=b",
    );
    judge(
        |header| mail(header, QUESTION).automatic,
        false,
        "Auto-Submitted: no (a person)|X-Auto-Response-Suppress: All|Subject: Out of office replies do not work",
    );
}

#[test]
fn unreadable_mail_names_the_cause() {
    let cause = |raw: &str| clean(raw, Email, MOST_BYTES).unwrap_err();
    let nested = "Content-Type: message/rfc822\n\n".repeat(20_000);
    assert!(cause("From: a@example.com\n\n").contains("no subject, body or attachment"));
    assert!(cause(&nested).contains("MIME parts"));
    assert!(cleaned(&format!("Precedence: junk\n{nested}"), Email).automatic);
}

#[test]
fn limits_hold_inside_parts_and_encodings() {
    let cause = |raw: &str| clean(&format!("From: a@example.com\n{raw}"), Email, MOST_BYTES).unwrap_err();
    let attached = |inner: &str| {
        format!("Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n{}", BASE64_STANDARD.encode(inner))
    };
    let in_part = |part: &str| format!("Content-Type: multipart/mixed; boundary=b\n\n--b\n{part}\n--b--");
    let parameters: String = (0..1_000).map(|number| format!(";\n a{number}*1=b")).collect();
    let digest = |depth| format!("Content-Type: multipart/digest; boundary=d{depth}\n\n--d{depth}\n\n");
    let printable = "Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n";
    for (raw, expected) in [
        ("Content-Type: message/global\n\n".repeat(3_000), "that hold others"),
        ((0..3_000).map(digest).collect(), "that hold others"),
        (format!("Content - Type : text/plain{parameters}\n\nHello"), "Content-Type header"),
        (format!("{}\nHello", "X:\n".repeat(200_000)), "bytes of headers"),
        (format!("Content-Type: multipart/mixed; boundary=c\n\n{}", "--c\n".repeat(1_000)), "over 300 MIME parts"),
        (printable.repeat(30) + &"x".repeat(10_000), "encoded mails"),
    ] {
        for raw in [attached(&raw), in_part(&raw), raw] {
            assert!(cause(&raw).contains(expected), "{expected}: {}", cause(&raw));
        }
    }
    let forwarded = attached(&attached(&format!("From: b@example.com\n\n{QUESTION}")));
    assert!(mail(&forwarded, "").original.unwrap().contains(QUESTION));
}

#[test]
fn the_senders_first_name_and_a_footer_are_not_their_words() {
    let footer = "This email is confidential. If you received it in error, please return it to the sender.";
    for (body, text) in [
        ("Thank you so much!\n\nAnn", "Thank you so much!"),
        ("The name on it is\nAnn", "The name on it is\nAnn"),
        (&format!("When will it come?\n\nThanks,\nAnn\n\n{footer}"), "When will it come?"),
    ] {
        let raw = format!("From: Ann Lee <ann@example.com>\n\n{body}");
        assert_eq!(crate::intake::clean(&raw, crate::domain::TextFormat::Email, 2_000).unwrap().text, text);
    }
}
