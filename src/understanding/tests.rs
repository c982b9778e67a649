use super::{
    promises_a_transfer,
    replies::{accepts_offer, is_courtesy, is_greeting, is_unsure, refers_back, yes_or_no},
    wants_human,
};
use crate::intake::tests::judge;

#[test]
fn a_request_for_a_person_is_heard() {
    judge(
        wants_human,
        true,
        "I want a person|agent|AGENT!!!|human please|real person|live agent pls|can I talk to someone real|\
         get me your manager|get me someone who can fix it|may I talk to a technician|Let me speak with a human being.|I don't want a bot, I want a human|no I need a real person|\
         why can't I talk to a human?|is there a human I can talk to|transfer me to someone|put me through to an agent|\
         I was charged twice. Please connect me with customer service.|I'd like to speak to a representative about this|\
         I need help from a human|customer service representative|this is useless, agent please|I need a human agent|\
         can a human look at this|can I have a real person|escalate this to a supervisor|\
         Ich möchte mit einem Mitarbeiter sprechen|Kann ich bitte mit jemandem reden?|\
         Je veux parler à un conseiller|quiero hablar con una persona|Vorrei parlare con un operatore|\
         quero falar com um atendente|Ik wil een medewerker spreken|Chcę rozmawiać z konsultantem|\
         Jag vill prata med en människa|позовите оператора",
    );
}

#[test]
fn a_mention_of_a_person_is_no_request() {
    judge(
        wants_human,
        false,
        "I don't need a human|the user agent header|a person stole my card|I spoke to an agent yesterday|\
         no need to talk to an agent|I do not want to speak to a person|I need manager access|I need a password manager|\
         how do I transfer to another person|I want to transfer money to someone|I need someone to fix my invoice|\
         are you a real person?|Hello agent, my invoice is wrong|if I need a human I'll say so|my manager needs the invoice|\
         I had to talk to an agent last time|It broke.\nAna\nManager|Ich möchte nicht mit einem Mitarbeiter sprechen|\
         no quiero hablar con un agente|je ne veux pas parler à un conseiller|I need support|\
         can a manager see invoices|I have a manager|",
    );
}

#[test]
fn clear_consent_is_a_yes() {
    judge(
        yes_or_no,
        Some(true),
        "actually yes please do|ugh fine|\
         yes|Y|yes pls|yesss!!|yep go ahead thanks|do it|ok|OK 👍|sí|Sí, por favor|ja bitte|oui merci|\
         no problem, go ahead|yes, and also the app crashes|please do|\
         Hi, yes that's fine|yes. btw how do I change my email?|sure why not",
    );
}

#[test]
fn a_refusal_is_a_no() {
    judge(
        yes_or_no,
        Some(false),
        "actually no|hmm no|sorry, I changed my mind|\
         no|No thanks|nope|don't|no, don't do it|please do not|not yet|nein danke|não|👎|absolutely not|\
         Don't refund anything, just explain why I was charged twice.",
    );
}

#[test]
fn anything_less_is_no_answer() {
    judge(
        yes_or_no,
        None,
        "actually|yes actually no|\
         yes but not yet|yes, but only half|ok wait|why?|is that ok?|is that ok|ok?|not sure|yeah no|yeah right|thanks|\
         ok I'll think about it|yes if it is free|yes refund 20|yes, to my other card|do it tomorrow|no idea|I don't know|\
         yes, also wait until Friday|yes? also the app crashes|no, go ahead|yes 🤔|ok cancel|I'm fine|that's ok|no problem|\
         si es posible mañana|ok bye|ok one second|ok, send me the invoice|ok it works now|ok quick question|\
         yes ½|yesterday|",
    );
}

#[test]
fn courtesy_has_no_request_in_it() {
    judge(
        is_courtesy,
        true,
        "thanks anyway|\
         ok thanks!|great, that worked|Thank you so much for your help 🙂|ok|bye|no, that's all, thanks|vielen Dank|\
         merci beaucoup|muchas gracias|👍|it works now, cheers",
    );
    judge(
        is_courtesy,
        false,
        "thanks, but it is still broken|thanks for nothing|yes|no|no good|ok refund it|it works?|not great|INV-1001|",
    );
}

#[test]
fn a_greeting_has_no_request_in_it() {
    judge(is_greeting, true, "hi|Hello there!|I need help|hey, can you help me please?|Guten Tag|hola, necesito ayuda");
    judge(is_greeting, false, "hi, I was charged twice|I need help with my invoice|help me log in|please|thanks|");
}

#[test]
fn consent_may_repeat_the_offer_and_add_nothing() {
    let question = "Shall I refund the second charge of $480.00?";
    let accepts = |text: &str| accepts_offer(text, question, &format!("INV-1001 was charged twice. {question}"));
    judge(
        accepts,
        true,
        "actually yes please refund it|sure, refund it|Yes please, refund the second charge.|ok I want a refund|\
         yes refund INV-1001|please refund it|refund please|Yes, refund the $480 on inv 1001.|yes 480.00 thanks|\
         refund invoice #1001|yes, the second charge|Yes, that would be great, thank you very much.",
    );
    judge(
        accepts,
        false,
        "yes refund INV-101|yes refund $4800|yes refund $48|yes refund $1001|yes €480|yes 480%|yes -480x|refund half|\
         don't refund it|refund it?|refund it tomorrow|refund it twice|refund it to my other card|INV-1001|$480|\
         thanks for the refund|refund policy|no refund|not the refund|restart it|yes refund the first charge|please",
    );
    let cancels = |text: &str| accepts_offer(text, "Do you want me to cancel your parcel?", "");
    assert!(cancels("yes, cancel my parcel") && !cancels("cancel"));
}

#[test]
fn a_vague_answer_is_told_from_a_new_request() {
    judge(is_unsure, true, "dunno|i dont have the number|where do I find it?|not sure sorry");
    judge(is_unsure, false, "I can't log in|INV-1001|sure");
    judge(refers_back, true, "last month's one|oh sorry, 1001|how long does it take?");
    judge(refers_back, false, "the app keeps crashing|also it crashes|my app crashes whenever I try to open it");
}

#[test]
fn the_words_of_one_offer_do_not_agree_to_another() {
    let others =
        "ok I want a refund|ok refund|sure, restart it|yes reset it|ok send it|ok my money back|yes the payment";
    for question in [
        "Shall I charge your card $49?",
        "Shall I charge you again instead of a refund?",
        "Shall I keep the plan, without a refund or a restart?",
    ] {
        judge(|text| accepts_offer(text, question, question) || yes_or_no(text) == Some(true), false, others);
    }
    for question in ["Shall I cancel your refund?", "Shall I charge your card $49 and close the refund request?"] {
        judge(
            |text| accepts_offer(text, question, question) || yes_or_no(text) == Some(true),
            false,
            "ok I want the refund|ok refund me|ok, refund please|ok refund the $49|ok refund to my card|\
             ok refund the charge|yes, also make that ten|yes, also charge 10",
        );
    }
    assert!(accepts_offer("yes, cancel order 77", "Shall I cancel it?", "Order #77 is open."));
}

#[test]
fn a_promised_transfer_is_told_from_an_offered_one() {
    judge(
        promises_a_transfer,
        true,
        "I am transferring you to a person|I'm transferring you now.|Transferring you to billing…|Please hold, I'll \
         connect you with an agent.|I've passed this on to our support team.|Let me put you through.|\
         I can't do that, so I have escalated your request.|You will be transferred shortly.|\
         You are being connected to a live agent.|A member of our team will be with you soon.|I'll get a human.|\
         Sorry! Someone will get back to you.|I'm handing you over to a colleague|I have forwarded your case to the \
         billing department|Te transfiero con un agente.|Ich verbinde Sie mit einem Mitarbeiter.|\
         Je vous transfère à un conseiller.|Ik verbind u door.|Transferring to a human agent now.|\
         I am transferring your call to an agent.|Switching you to a live agent now.|A human will reply shortly.|\
         I am transferring you to a person, if you could hold on a moment.|Someone from billing will contact you.",
    );
    judge(
        promises_a_transfer,
        false,
        "Would you like me to transfer you to a person?|I can connect you with an agent.|I cannot transfer you.|\
         If that fails, I will pass this to our team.|I won't transfer you yet.|I am transferring $49 to your account.|\
         The money has been transferred to your bank.|We are transferring your files.|I have sent it to your address.|\
         Our team is open from nine.|You can share it with your team.|Connect the app to your account.|\
         Share the folder and send it to your team.|Please call someone at your bank.|I have transferred you $49.|\
         Our support articles will help you set it up.",
    );
}
