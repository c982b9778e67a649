//! Whether a request really is Chatwoot's.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use crate::{config::ChatwootSettings, domain::Time};

const TOLERANCE_SECONDS: u64 = 300;

pub struct Credentials<'a> {
    pub signature: Option<&'a str>,
    pub timestamp: Option<&'a str>,
    pub url_secret: Option<&'a str>,
}

/// What is left to check once the body has been read.
pub struct Proof(Option<(Hmac<Sha256>, Vec<u8>)>);

fn keyed(secret: &SecretString) -> Result<Hmac<Sha256>, &'static str> {
    Hmac::new_from_slice(secret.expose_secret().as_bytes()).map_err(|_| "The configured secret is unusable.")
}

impl Credentials<'_> {
    /// All that can be checked without the body.
    pub fn check(&self, settings: &ChatwootSettings, now: Time) -> Result<Proof, &'static str> {
        match (&settings.secret, &settings.url_secret) {
            (Some(secret), _) => {
                let signature = self.signature.and_then(|given| hex::decode(given.strip_prefix("sha256=")?).ok());
                let (signature, timestamp) = signature.zip(self.timestamp).ok_or(
                    "The request is not signed. If this Chatwoot does not sign, configure `url_secret` instead.",
                )?;
                if !timestamp.parse::<i64>().is_ok_and(|sent| sent.abs_diff(now.0 / 1_000) <= TOLERANCE_SECONDS) {
                    return Err("X-Chatwoot-Timestamp is not within five minutes of Baton's clock.");
                }
                Ok(Proof(Some((keyed(secret)?.chain_update(timestamp).chain_update("."), signature))))
            }
            (None, Some(secret)) => {
                // Their digests compare in constant time.
                let digest = |text: &str| keyed(secret).map(|mac| mac.chain_update(text).finalize());
                let same = digest(self.url_secret.unwrap_or_default())? == digest(secret.expose_secret())?;
                same.then_some(Proof(None)).ok_or("The URL's `secret` is missing or wrong.")
            }
            (None, None) => Err("No secret is configured."),
        }
    }
}

impl Proof {
    pub fn covers(self, body: &[u8]) -> Result<(), &'static str> {
        let Some((mac, signature)) = self.0 else { return Ok(()) };
        mac.chain_update(body).verify_slice(&signature).map_err(|_| "X-Chatwoot-Signature does not match.")
    }
}
