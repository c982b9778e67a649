//! A text without what says nothing about its subject, yet pulls its vector aside.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let masked = "url|link|user|username|handle|mention|name|number|num|phone|email|id|image|photo|redacted|removed";
    let patterns = [
        r"(?:https?://|www\.)[^ \t\r\n]+".to_owned(),
        r"(?:^|[ \t\r\n])\.?@[a-z0-9_]+".to_owned(),
        // What an export leaves where it took something out.
        format!(r"(?:<|\[|\{{+|__)(?:{masked})(?:>|\]|\}}+|__)"),
        r"&(?:amp|gt|lt);".to_owned(),
        r"[\p{Extended_Pictographic}\u{fe0f}\u{1f3fb}-\u{1f3ff}]+".to_owned(),
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("a valid pattern")
});

/// Without links, handles, masks and emoji, unless there is nothing else, and with plain quotes and dashes.
pub fn strip_noise(text: &str) -> Cow<'_, str> {
    let plain = match NOISE.replace_all(text, " ") {
        Cow::Owned(rest) if !rest.trim().is_empty() => rest.trim().to_owned().into(),
        _ => Cow::from(text.trim()),
    };
    if plain.is_ascii() {
        return plain;
    }
    plain.replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace(['–', '—'], "-").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_noise_goes() {
        assert_eq!(strip_noise("@desk @42 it broke😡 https://example.com/x [URL]"), "it broke");
        assert_eq!(strip_noise("can’t – “sync”"), "can't - \"sync\"");
        for kept in ["[Billing] use me@example.com", "https://example.com"] {
            assert_eq!(strip_noise(kept), kept);
        }
    }
}
