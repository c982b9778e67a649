//! The mailbox that this desk answers.

use lettre::message::Mailbox;
use secrecy::SecretString;
use serde::{Deserialize, Deserializer, de::Error};

use super::{Settings, Span, chatwoot::patient_retry, faults::Faults};

/// The name of its section, and of its endpoint in the outbox.
pub const MAILBOX: &str = "mailbox";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailboxSettings {
    /// Who replies are from.
    #[serde(deserialize_with = "address")]
    pub address: Mailbox,
    #[serde(deserialize_with = "imap_server")]
    pub imap: MailServer,
    #[serde(deserialize_with = "smtp_server")]
    pub smtp: MailServer,
    username: Option<String>,
    pub password: Option<SecretString>,
    /// The `[oauth.NAME]` client whose token is sent in place of a password.
    pub oauth: Option<String>,
    /// For sending through another service than the mailbox's own.
    pub smtp_username: Option<String>,
    pub smtp_password: Option<SecretString>,
    #[serde(default = "inbox")]
    pub folder: String,
    /// By default, the name in `address`.
    pub signature: Option<String>,
    /// Mail to `support+anything@` arrives in the mailbox of `support@`.
    #[serde(default = "yes")]
    pub plus_addressing: bool,
    #[serde(default = "ten_seconds")]
    pub check_every: Span,
    #[serde(default = "patient_retry")]
    pub retry: Vec<Span>,
    /// For each step of an exchange with a server.
    #[serde(default = "one_minute")]
    pub timeout: Span,
}

#[derive(Clone, Debug)]
pub struct MailServer {
    pub host: String,
    pub port: u16,
    /// The connection begins in the clear, and must turn to TLS before anything else is said.
    pub starttls: bool,
}

fn inbox() -> String {
    "INBOX".to_owned()
}

fn yes() -> bool {
    true
}

fn ten_seconds() -> Span {
    Span::seconds(10)
}

fn one_minute() -> Span {
    Span::seconds(60)
}

fn address<'de, D: Deserializer<'de>>(written: D) -> Result<Mailbox, D::Error> {
    let parsed = String::deserialize(written)?.parse();
    parsed.map_err(|_| D::Error::custom("this is not an address such as \"Acme Support <support@acme.example>\""))
}

fn imap_server<'de, D: Deserializer<'de>>(written: D) -> Result<MailServer, D::Error> {
    server(&String::deserialize(written)?, "imap", 993, 143).map_err(D::Error::custom)
}

fn smtp_server<'de, D: Deserializer<'de>>(written: D) -> Result<MailServer, D::Error> {
    server(&String::deserialize(written)?, "smtp", 465, 587).map_err(D::Error::custom)
}

/// The error does not repeat the text, which may hold a password.
fn server(text: &str, protocol: &str, tls_port: u16, starttls_port: u16) -> Result<MailServer, String> {
    let read = || {
        let url = url::Url::parse(text).ok()?;
        let starttls = url.scheme() == protocol;
        let is_only_a_host = url.username().is_empty() && url.password().is_none() && url.path().len() <= 1;
        let host = url.host_str()?.trim_matches(['[', ']']).to_owned();
        let port = url.port().unwrap_or(if starttls { starttls_port } else { tls_port });
        let has_right_scheme = starttls || url.scheme().strip_suffix('s') == Some(protocol);
        (is_only_a_host && has_right_scheme).then_some(MailServer { host, port, starttls })
    };
    read().ok_or_else(|| format!("write \"{protocol}s://HOST\" for TLS, or \"{protocol}://HOST\" for STARTTLS"))
}

impl MailboxSettings {
    pub fn username(&self) -> &str {
        self.username.as_deref().unwrap_or(self.address.email.as_ref())
    }

    pub(super) fn validate(&self, settings: &Settings, faults: &mut Faults) {
        let reserved = "this name is reserved on a desk that has a mailbox";
        faults.require(!settings.webhooks.contains_key(MAILBOX), format!("webhooks.{MAILBOX}"), reserved);
        faults.require(self.password.is_some() != self.oauth.is_some(), MAILBOX, "give `password` or `oauth`");
        faults.all_known("mailbox.oauth", "OAuth client", &self.oauth, &settings.oauth);
        let has_both_or_neither = self.smtp_username.is_some() == self.smtp_password.is_some();
        faults.require(has_both_or_neither, MAILBOX, "give both `smtp_username` and `smtp_password`, or neither");
        let is_plain = !self.folder.is_empty() && self.folder.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        faults.require(is_plain, "mailbox.folder", "write its name in ASCII, as the IMAP server lists it");
        for (key, span) in [("check_every", self.check_every), ("timeout", self.timeout)] {
            faults.require(!span.0.is_zero(), format!("mailbox.{key}"), "must be more than zero");
        }
    }
}
