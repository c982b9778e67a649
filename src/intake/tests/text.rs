use super::{MOST_BYTES, QUESTION, cleaned, judge};
use crate::{
    domain::TextFormat::{Html, Text},
    intake::{Cleaned, Uncut, clean},
};

#[test]
fn chat_comes_through_unchanged() {
    judge(
        |text| cleaned(text, Text) == Cleaned { text: text.into(), ..Cleaned::default() },
        true,
        "yes|a < b & c|Hi\n\nIt broke.\nThanks|I ran:\n> npm start\n> failed|> error 42\nwhat does this mean?|\
         My trip\nFrom: London\nTo: Paris\nDate: 3 May|On Monday your agent wrote:\nwe will refund\nNothing came.|\
         It broke\n--\nand then it broke again|Hello\nThanks\nINV-1001|Where is it?\nSent from my bank on Monday|\
         Refund it.\nThanks,\nAna\nPS: the app crashes too|Refund it.\nThanks,\nAna\nInvoice INV-1001|\
         Ship it to\n\nAna Example\n12 High Street\nLeeds|Here are my details.\n\nAna Example\nana@example.com|\
         Nothing came. On 3 Mar 2026 at 10:15, your agent wrote: we will refund|\
         Hi\nOn 3 March 2026 at 10:15 I wrote to you\nand heard nothing",
    );
}

#[test]
fn history_and_signatures_are_stripped() {
    for tail in [
        "On Tue, 3 Mar 2026 at 10:15, Desk <help@example.com> wrote:\n> Old text",
        "On Tue, Mar 3, 2026 at 10:15 AM Desk <\nhelp@example.com> wrote:\n\n> Old text",
        "Sent from my iPhone\n\n> On 3 Mar 2026, at 10:15, Desk wrote:\n>\n> Old text",
        "On Tuesday, March 3, 2026, 10:15 AM, Desk <help@example.com> wrote:\n\nOld text",
        "Am 03.03.26 um 10:15 schrieb Desk:\n> Old text",
        "Le mar. 3 mars 2026 à 10:15, Desk <help@example.com> a\nécrit :\n> Old text",
        "El 3 mar 2026, a las 10:15, Desk escribió:\n\nOld text",
        "Il giorno 3 mar 2026 alle 10:15 Desk ha scritto:\n> Old text",
        "W dniu 3.03.2026 o 10:15, Desk pisze:\n> Old text",
        "вт, 3 мар. 2026 г. в 10:15, Desk <help@example.com>:\n> Old text",
        "-----Original Message-----\nOld text",
        "Get Outlook for iOS<https://example.com>\n________\nFrom: Desk\nSent: Tuesday\nTo: Ana\nSubject: Hi\n\nOld text",
        "*Von:* Desk\n*Gesendet:* Dienstag\n*An:* Ana\n*Betreff:* Hallo\n\nOld text",
        "De : Desk <help@example.com>\nEnvoyé : mardi\nObjet : Bonjour\n\nOld text",
        "> Old text\n> and more",
        "-- \nAna, who writes long signatures",
        "Best regards,\nAna Example\nHead of Sales | Example Ltd\n+44 20 7946 0000",
        "Mit freundlichen Grüßen\n\nAna Example\n\nVon meinem iPhone gesendet",
        "This email is confidential and meant only for\nthe intended recipient.",
        "---- On Tue, 03 Mar 2026 10:15:00 +0000 Desk <help@example.com> wrote ----\n\nOld text",
        "Desk <help@example.com> schrieb am Di., 3. März\n2026, 10:15:\n\n> Old text",
        "Am Di., 3. März 2026 um 10:15 Uhr schrieb Desk\n<help@example.com>:\n\nOld text",
        "Op 3 mrt. 2026 10:15 schreef Desk <help@example.com>\n\nOld text",
        "Desk schreef op 03-03-2026 10:15\n> Old text",
        "От кого: Desk\nКому: Ana\nДата: вторник\nТема: Привет\n\nOld text",
        "Ana Example\nHead of Sales\nExample",
        "Ana Example\nChief Listener\nExample Works",
        "Ana Example | Buyer | Example Ltd",
        "Ana Example\nana@example.com",
        "--\nYou received this message because you are subscribed to the group.\nTo leave, write to us.",
        "_______________\nhelp mailing list\nhelp@example.com\nhttps://example.com/listinfo/help",
    ] {
        let raw = format!("{QUESTION}\n\n{tail}");
        let cleaned = cleaned(&raw, Text);
        assert_eq!((cleaned.text.as_str(), cleaned.original, cleaned.cut), (QUESTION, Some(raw), None));
    }
}

#[test]
fn history_that_has_lost_its_line_breaks_is_stripped() {
    judge(
        |text| cleaned(text, Text).text,
        "Yes".to_owned(),
        "Yes On Mon, 2 Mar 2026 at 10:15, Desk <help@example.com> wrote: > Shall I?|\
         Yes On Mon, Mar 2, 2026 at 10:15 AM Desk <help@example.com> wrote: Shall I?|\
         Yes Am 02.03.2026 um 10:15 schrieb Desk: Soll ich?",
    );
}

#[test]
fn a_pasted_quote_that_is_only_pointed_at_is_the_request() {
    for note in ["Hi,", "Can you look at this?", "See below"] {
        assert_eq!(cleaned(&format!("{note}\n\n> {QUESTION}"), Text).text, format!("{note}\n\n{QUESTION}"));
    }
    assert_eq!(cleaned("This is fine\n\n> Shall I?", Text).text, "This is fine");
}

#[test]
fn inline_answers_are_kept() {
    let raw = "On 3 Mar 2026, Desk wrote:\n> Which invoice?\n\nINV-1001\n\n> Refund it?\n\nYes";
    assert_eq!(cleaned(raw, Text).text, "INV-1001\n\nYes");
}

#[test]
fn a_bare_forward_uses_the_quoted_part() {
    let headers = "From: Ana <ana@example.com>\nDate: Tue, 3 Mar 2026\nSubject: Hi\nTo: Desk";
    let gmail = format!("---------- Forwarded message ---------\n{headers}\n\n{QUESTION}\n\n-- \nAna");
    let apple = format!("Begin forwarded message:\n\n> {}\n>\n> {QUESTION}", headers.replace('\n', "\n> "));
    assert_eq!(cleaned(&gmail, Text).text, QUESTION);
    assert_eq!(cleaned(&apple, Text).text, QUESTION);
    assert_eq!(cleaned(&format!("FYI\n\n{gmail}"), Text).text, format!("FYI\n\n{QUESTION}"));
    assert_eq!(cleaned(&format!("Please close my account.\n\n{gmail}"), Text).text, "Please close my account.");
}

#[test]
fn html_gives_its_visible_new_text() {
    for tail in [
        "<script>let a = '<p>';</script><!-- <p>note</p> --><div style='display:none'><div>x</div>y</div>",
        "<div class=\"gmail_signature\">ana, sales</div><div class=gmail_quote><div>On Tue, 3 Mar 2026, Desk \
         &lt;<a href='mailto:h@example.com'>h@example.com</a>&gt; wrote:<br></div><blockquote>Old</blockquote></div>",
        "<hr><div id=divRplyFwdMsg><b>From:</b> Desk<br><b>Sent:</b> Tuesday<br><b>Subject:</b> Hi</div><p>Old</p>",
        "<blockquote type=cite>On 3 Mar 2026, at 10:15, Desk wrote:<br></blockquote><blockquote>Old</blockquote>",
        "<div class=yahoo_quoted><div>On Tuesday, 3 March 2026 at 10:15, Desk wrote:</div><div>Old</div></div>",
    ] {
        let raw = format!(
            "<head><style>p {{}}</style></head><P title='a>b'>Why was I\n<b>charged</b>&nbsp;twice&#63;</P>{tail}"
        );
        assert_eq!(cleaned(&raw, Html).text, QUESTION, "{tail}");
    }
    let linked = cleaned("1 < 2 &amp; <a href=\"https://example.com/A?b&amp;c\">this</a>", Html);
    assert_eq!(linked.text, "1 < 2 & this");
    assert!(linked.original.unwrap().ends_with("https://example.com/A?b&c"));
    assert_eq!(cleaned("4111<b>1111</b>1111&#49;111", Html).text, "************1111");
    assert_eq!(cleaned(&format!("{}deep", "<div><b>".repeat(20_000)), Html).text, "deep");
}

#[test]
fn what_a_browser_would_hide_is_not_the_customer_s() {
    judge(
        |html| cleaned(html, Html).text.split_whitespace().collect::<String>(),
        "ab".to_owned(),
        "a<p style=\"display:none\">x</p>b|a<P STYLE='color: red; DISPLAY : None !important'>x<p>b|\
         a<font style=visibility:hidden>x<font>y</font>z</font>b|a<section hidden>x<p>y</section>b|\
         <div>a<i style='opacity: 0'>x</div>b|<table><tr><td>a<td style=display:none>x<table><td>y</table><td>b|\
         a<img style=display:none><br hidden>b|a<b style='opacity:0.9' title='display:none'>b|\
         a<p style='display:&#110;one'>x</span>y</p>b|a<i style='/*;*/display:none'>x</i><i style=opacity:0.0>y</i>b|\
         a<p style='max-height:0px;overflow:hidden'>x</p><p style=height:0>b|\
         <div style=font-size:0>x<p style=font-size:14px>a</p><b>y</b></div>b|\
         a<span><div style=display:none></span>x</div>b",
    );
    assert_eq!(cleaned(&format!("{}a<p hidden>x</p>b", "<div>".repeat(2_000)), Html).text, "ab");
}

#[test]
fn a_question_survives_a_long_log() {
    let log =
        |lines| (0..lines).map(|n| format!("2026-03-03T10:15:00Z ERROR worker={n} timed out\n")).collect::<String>();
    let (long, huge, unbroken) = (log(1300), log(13_000), "x".repeat(60_000));
    for raw in [
        format!("Hello,\n{QUESTION}\n{long}"),
        format!("{long}{QUESTION}\nBye"),
        format!("{long}{QUESTION}\n{long}"),
        format!("{huge}{QUESTION}"),
        format!("{QUESTION} {unbroken}"),
        format!("{unbroken} {QUESTION}"),
        format!("{} {QUESTION}", long.replace('\n', " ")),
    ] {
        let cleaned = cleaned(&raw, Text);
        assert!(
            cleaned.cut == Some(Uncut::Original)
                && cleaned.text.contains(QUESTION)
                && cleaned.text.len() < MOST_BYTES / 2,
            "{}",
            cleaned.text
        );
        assert_eq!(cleaned.original.as_deref(), Some(raw.trim()));
    }
}

#[test]
fn control_characters_go_and_blank_text_is_refused() {
    assert_eq!(cleaned("a\0b\r\n\x1b[31mc\x1b[0m 4111\u{200b}111111111111", Text).text, "ab\nc ************1111");
    assert_eq!(clean(" \0\n", Text, MOST_BYTES).unwrap_err(), "the text is blank");
    assert_eq!(clean("<img src=a>", Html, MOST_BYTES).unwrap_err(), "the HTML has no visible text");
}
