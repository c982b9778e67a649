//! What ties a conversation to its thread of mail.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{Choice, ConversationId};

/// Few enough for a `Message-ID` to fit on its header's first line, where all programs find it.
pub const THREAD_DIGITS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The conversation's id, without its prefix.
    pub thread: String,
    /// Where every reply goes. No later mail can change it. `None` if there is nobody to write to.
    pub address: Option<String>,
    pub subject: String,
    /// The `References` of the next reply. The last is the mail that it answers.
    pub references: Vec<String>,
    /// Random. The ids of Baton's mails and the reply key are derived from it, so nobody can make them up.
    pub secret: String,
    /// A mail has been queued.
    pub has_replied: bool,
    /// The customer has written since then.
    pub is_prompted: bool,
    /// What the turn has said so far. It goes out as one mail when the turn ends.
    pub unsent: Vec<String>,
    /// The choices of the last of that.
    pub unsent_choices: Vec<Choice>,
    /// Bot replies that are queued with a lower number are no longer wanted.
    pub replies_from: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Reply { text: String, is_prompted: bool },
    StaffReply { text: String },
}

/// What may be the id of a mail that Baton sent.
#[derive(Debug, PartialEq)]
pub struct SentId {
    pub thread: String,
    /// Its number in the outbox.
    pub number: i64,
    tag: String,
}

pub fn conversation_id(thread: &str) -> ConversationId {
    format!("mail-{thread}").into()
}

impl Link {
    pub fn new(thread: &str, address: Option<String>, subject: &str) -> Link {
        let secret = hex::encode(rand::random::<[u8; 16]>());
        Link { thread: thread.to_owned(), address, subject: subject.to_owned(), secret, ..Link::default() }
    }

    /// Baton does not talk over a person.
    pub fn drop_replies_before(&mut self, number: i64) {
        self.unsent.clear();
        self.replies_from = number;
    }

    fn tag(&self, purpose: &str) -> String {
        hex::encode(&Sha256::digest(format!("{}:{purpose}", self.secret))[..6])
    }

    /// The part of a mail's `Message-ID` before the `@`.
    pub fn sent_id(&self, number: i64) -> String {
        format!("{}.{number}.{}", self.thread, self.tag(&number.to_string()))
    }

    pub fn has_sent(&self, id: &SentId) -> bool {
        id.tag == self.tag(&id.number.to_string())
    }

    /// It is in the `Reply-To` of Baton's mails and in none of the thread's ids, so knowing those does not give it.
    pub fn reply_key(&self) -> String {
        self.tag("reply")
    }
}

impl SentId {
    /// All that have the form, in their order.
    pub fn all_in(text: &[u8]) -> impl Iterator<Item = SentId> {
        static FORM: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"([0-9a-f]{20})\.([0-9]{1,18})\.([0-9a-f]{12})@").expect("a valid pattern"));
        FORM.captures_iter(text).filter_map(|found| {
            let [thread, number, tag] = found.extract().1.map(|part| String::from_utf8_lossy(part).into_owned());
            Some(SentId { thread, number: number.parse().ok()?, tag })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_link_that_sent_a_mail_knows_its_id() {
        let [link, begun_again] = [(); 2].map(|()| Link::new(&"a".repeat(THREAD_DIGITS), None, ""));
        let header = format!("References: <x@y> <{}@acme.example>", link.sent_id(7));
        let found: Vec<_> = SentId::all_in(header.as_bytes()).collect();
        assert_eq!((found.len(), found[0].number), (1, 7));
        assert!(link.has_sent(&found[0]));
        assert!(!begun_again.has_sent(&found[0]));
        assert!(!link.has_sent(&SentId { number: 8, thread: link.thread.clone(), tag: found[0].tag.clone() }));
        assert!(!header.contains(&link.reply_key()));
    }
}
