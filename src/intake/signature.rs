//! Removes signatures, a phone's tag line and legal footers. In doubt a line stays.

use super::words::has_word;

const SIGN_OFFS: &str = "regards|best regards|kind regards|warm regards|with kind regards|best wishes|best|all the best|\
    sincerely|yours sincerely|sincerely yours|yours faithfully|cheers|thanks|many thanks|thank you|thanks in advance|\
    thanks and regards|thanks & regards|br|mit freundlichen grüßen|mit freundlichen grüssen|freundliche grüße|\
    freundliche grüsse|viele grüße|beste grüße|liebe grüße|gruß|mfg|vg|lg|danke|vielen dank|cordialement|\
    bien cordialement|bien à vous|salutations|merci|merci d'avance|saludos|un saludo|saludos cordiales|atentamente|\
    gracias|muchas gracias|cordiali saluti|distinti saluti|saluti|grazie|atenciosamente|cumprimentos|\
    com os melhores cumprimentos|obrigado|obrigada|met vriendelijke groet|met vriendelijke groeten|groeten|mvg|\
    pozdrawiam|z poważaniem|med vänliga hälsningar|vänliga hälsningar|med venlig hilsen|med vennlig hilsen|mvh|\
    ystävällisin terveisin|terveisin|s pozdravem|с уважением";
const TAG_OPENERS: &str = "sent from|sent with|sent via|get outlook|von meinem|gesendet von|gesendet mit|\
    diese nachricht wurde von meinem|envoyé de|envoyé depuis|envoyé à partir|obtenir outlook|télécharger outlook|\
    enviado desde|enviado do|enviado de|obtener outlook|obter o outlook|inviato da|scarica outlook|verzonden vanaf|\
    verzonden vanuit|verstuurd vanaf|wysłane z|skickat från|sendt fra|lähetetty|odesláno z|отправлено с";
const DEVICES: &str = "iphone iphonea iphonu iphonesta ipad android samsung galaxy huawei pixel xiaomi blackberry \
    outlook yahoo proton mail gmail smartphone phone mobile móvil celular";
const FOOTER_OPENERS: &str = "this e-mail|this email|this message|this communication|the information|the content|\
    confidentiality|disclaimer|diese e-mail|diese nachricht|ce message|ce courriel|cet e-mail|este mensaje|este correo|\
    aviso|questo messaggio|questa e-mail|le informazioni|esta mensagem|dit bericht|deze e-mail";
const CONFIDENTIAL: &str = "confidential privileged vertraulich vertrauliche confidentiel confidentiels \
    confidentielles confidencial confidenciais riservate riservato vertrouwelijk vertrouwelijke";
const RECIPIENT: &str = "intended recipient addressee sender adressat empfänger destinataire destinataires destinatario \
    destinatário destinatari geadresseerde";
const CONNECTIVES: &str = "of and at for de del da di du la van von der und et y e";
const LIST_FOOTERS: &str = "you received this message because you|you are receiving this because you|\
    you are receiving this message because you|to unsubscribe from this group|to unsubscribe from this list|\
    to unsubscribe, e-mail|to unsubscribe send an email to";
const TITLES: &str = "ceo cfo coo cto vp president founder owner partner director manager head lead officer executive \
    engineer developer designer analyst consultant accountant administrator assistant coordinator specialist \
    controller ltd limited inc llc llp plc corp gmbh ag bv sarl srl";
/// Above a name and an address, these make them the message.
const ANNOUNCING: &str = "details below following follows here these contact add invite";
const MOST_LINES: usize = 30;

pub fn strip(mut lines: Vec<&str>) -> Vec<&str> {
    lines.retain(|line| !is_tag_line(line));
    // Nothing is a signature unless it comes near the end, under something else.
    let first = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
    let from = (first + 1).max(lines.len().saturating_sub(2 * MOST_LINES));
    for starts in [starts_list_footer, starts_footer, starts_signature] {
        if let Some(at) = (from..lines.len()).find(|&at| starts(&lines[at..])) {
            lines.truncate(at);
        }
    }
    if let Some(at) = (from..lines.len()).find(|&at| is_bare_signature(&lines[..at], &lines[at..])) {
        lines.truncate(at);
    }
    // An empty mail that has only its signature.
    if lines.get(first) == Some(&"-- ") && is_contact_card(&lines[first + 1..]) {
        lines.clear();
    }
    lines
}

/// Takes off a last line that is only the sender's first name.
pub fn without_first_name<'a>(text: &'a str, sender_name: &str) -> &'a str {
    let Some((above, last_line)) = text.rsplit_once('\n') else { return text };
    let is_signed = sender_name.split_whitespace().next() == Some(last_line.trim());
    if is_signed && above.trim_end().ends_with(['.', '!', '?']) { above.trim_end() } else { text }
}

fn is_tag_line(line: &str) -> bool {
    if line.len() > 120 {
        return false;
    }
    let line = line.split('<').next().unwrap_or_default().trim().to_lowercase();
    let Some(opener) = TAG_OPENERS.split('|').find(|opener| line.starts_with(opener)) else { return false };
    let is_sentence = line.contains([',', '?']) || has_word(&line, "but and not it never aber mais pero");
    !is_sentence && line[opener.len()..].split_whitespace().count() <= 5 && has_word(&line, DEVICES)
}

fn starts_footer(lines: &[&str]) -> bool {
    let opening = lines[0].trim_start_matches(|c: char| !c.is_alphabetic());
    let opening = opening[..opening.floor_char_boundary(30)].to_lowercase();
    FOOTER_OPENERS.split('|').any(|opener| opening.starts_with(opener)) && {
        let paragraph = lines[..lines.len().min(5)].join(" ").to_lowercase();
        has_word(&paragraph, CONFIDENTIAL) && has_word(&paragraph, RECIPIENT) && !has_word(&paragraph, "i my")
    }
}

/// Google Groups' sentence, or the rule and the list's name that Mailman adds.
fn starts_list_footer(lines: &[&str]) -> bool {
    let start = |line: &str| line[..line.floor_char_boundary(100)].trim().to_lowercase();
    let is_under_a_rule = lines[0].starts_with("____") || lines[0].trim() == "--";
    let first = start(if is_under_a_rule { lines.get(1).unwrap_or(&"") } else { lines[0] });
    LIST_FOOTERS.split('|').any(|opener| first.starts_with(opener))
        || (is_under_a_rule && first.split_once(' ').is_some_and(|(_, rest)| rest.starts_with("mailing list")))
}

/// A name with a title, a company or a way to reach them, under a finished message and with no sign-off.
fn is_bare_signature(above: &[&str], card: &[&str]) -> bool {
    let name = card[0].split([',', '|']).next().unwrap_or_default().to_lowercase();
    if name.split_whitespace().count() < 2 || has_word(&name, TITLES) || !is_contact_card(card) {
        return false;
    }
    let Some(last_line) = above.iter().rfind(|line| !line.trim().is_empty()) else { return false };
    let last_line = last_line.trim().to_lowercase();
    if last_line.ends_with(':') || has_word(&last_line, ANNOUNCING) {
        return false;
    }
    let details = card.join("\n").to_lowercase();
    let is_set_apart = above.last().is_some_and(|line| line.trim().is_empty());
    let is_finished = last_line.ends_with(['.', '!', '?']) || last_line.contains('@');
    let has_three_names = details.trim().lines().count() >= 3 && !details.contains(char::is_numeric);
    has_word(&details, TITLES) || (is_set_apart && is_finished && (details.contains('@') || has_three_names))
}

fn starts_signature(lines: &[&str]) -> bool {
    let (line, rest) = (lines[0], &lines[1..]);
    if line.len() > 60 || rest.iter().any(|line| is_postscript(line)) {
        return false;
    }
    let words = line.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    match line.trim() {
        "--" if line.ends_with(' ') => rest.len() <= MOST_LINES,
        "--" | "---" | "—" => is_contact_card(rest),
        _ if SIGN_OFFS.split('|').any(|known| known == words) => {
            is_contact_card(rest.split(|line| *line == "-- ").find(|part| part.concat().trim() != "").unwrap_or(rest))
        }
        _ => false,
    }
}

fn is_postscript(line: &str) -> bool {
    let first = line.split([' ', ':']).find(|word| !word.is_empty()).unwrap_or_default();
    ["ps", "ps.", "p.s", "p.s.", "pd", "p.d."].iter().any(|mark| mark.eq_ignore_ascii_case(first))
}

/// A name, then titles, addresses and numbers, but no sentence and no reference such as INV-1001.
fn is_contact_card(lines: &[&str]) -> bool {
    let lower_case_words = |line: &str| {
        let words = line.split_whitespace().filter(|word| word.chars().all(char::is_lowercase));
        words.filter(|word| !CONNECTIVES.split(' ').any(|connective| connective == *word)).count()
    };
    let is_reference = |word: &str| {
        word.split_once('-').is_some_and(|(kind, number)| {
            kind.len() >= 3
                && kind.bytes().all(|byte| byte.is_ascii_uppercase())
                && number.starts_with(char::is_numeric)
        })
    };
    let is_name = |line: &str| {
        let name = line.split([',', '|']).next().unwrap_or_default();
        name.starts_with(char::is_uppercase)
            && name.split_whitespace().count() <= 4
            && lower_case_words(name) == 0
            && !name.contains(|c: char| c.is_numeric() || "!:".contains(c))
    };
    let is_detail = |line: &str| {
        line.len() <= 200 && lower_case_words(line) <= 1 && !line.ends_with('?') && !line.split(' ').any(is_reference)
    };
    let mut lines = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty() && *line != "--");
    lines.clone().count() <= 12 && lines.clone().next().is_some_and(is_name) && lines.all(is_detail)
}
