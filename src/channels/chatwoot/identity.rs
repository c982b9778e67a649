//! Who a contact is.
//!
//! Chatwoot's `hmac_verified` says that a browser once proved some identifier, and not that it proved the present one.
//! So the site's backend signs the customer's id, and Baton checks that itself. The proof is an attribute of the
//! conversation: a contact's attributes pass to whoever is merged into that contact.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::Sha256;

use crate::{config::ChatwootSettings, domain::Time};

const ATTRIBUTE: &str = "baton_identity";

/// `None` for a contact who is anonymous.
pub fn customer_id<'a>(conversation: &'a Value, settings: &ChatwootSettings, now: Time) -> Option<&'a str> {
    let Some(secret) = &settings.identity_secret else {
        let meta = &conversation["meta"];
        return meta["sender"]["identifier"].as_str().filter(|_| meta["hmac_verified"] == true);
    };
    let proof = conversation["custom_attributes"][ATTRIBUTE].as_str()?;
    proven_id(proof, secret, now).inspect_err(|cause| tracing::info!("`{ATTRIBUTE}` is ignored: {cause}")).ok()
}

/// The proof is `ID.EXPIRY.SIGNATURE`, with the expiry in Unix seconds, and the hex HMAC of `ID.EXPIRY`.
fn proven_id<'a>(proof: &'a str, secret: &SecretString, now: Time) -> Result<&'a str, &'static str> {
    const MALFORMED: &str = "it is not of the form ID.EXPIRY.SIGNATURE";
    let (signed, signature) = proof.rsplit_once('.').ok_or(MALFORMED)?;
    let (id, expiry) = signed.rsplit_once('.').ok_or(MALFORMED)?;
    let signature = hex::decode(signature).map_err(|_| MALFORMED)?;
    let expiry: i64 = expiry.parse().map_err(|_| MALFORMED)?;
    let mac =
        Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).map_err(|_| "the secret is unusable")?;
    mac.chain_update(signed).verify_slice(&signature).map_err(|_| "its signature does not match")?;
    if expiry <= now.0 / 1_000 { Err("it has expired") } else { Ok(id) }
}
