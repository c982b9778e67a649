//! Tokens, each of which lets a browser into one conversation.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::Mac;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{ConversationId, ConversationKey, CustomerId, KeyId, Time},
    runtime::Desk,
};

pub const TOKEN_PREFIX: &str = "btk_";

/// What a token says, under the database's signature.
#[derive(Clone, Serialize, Deserialize)]
pub struct Claims {
    pub conversation: ConversationId,
    /// A conversation that is erased and begun again has another, so its old tokens are of no use.
    pub conversation_key: ConversationKey,
    pub expires_at: Time,
    #[serde(flatten)]
    pub holder: Holder,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Holder {
    /// A backend has vouched for them. Revoking its key ends the token too.
    Customer { customer: CustomerId, key_id: Option<KeyId> },
    /// Anonymous. Taking the origin out of the desk ends the token too.
    Visitor { origin: String },
}

/// A credential for one conversation.
#[derive(Serialize, JsonSchema)]
pub struct Token {
    token: String,
    conversation_id: ConversationId,
    expires_at: Time,
}

impl Claims {
    pub fn sign(self, desk: &Desk) -> Token {
        let payload = BASE64.encode(serde_json::to_vec(&self).unwrap_or_default());
        let signature = BASE64.encode(desk.hasher().keyed("token", payload.as_bytes()).finalize().into_bytes());
        let token = format!("{TOKEN_PREFIX}{payload}.{signature}");
        Token { token, conversation_id: self.conversation, expires_at: self.expires_at }
    }

    /// It checks only the signature.
    pub fn verify(token: &str, desk: &Desk) -> Option<Claims> {
        let (payload, signature) = token.strip_prefix(TOKEN_PREFIX)?.split_once('.')?;
        desk.hasher().keyed("token", payload.as_bytes()).verify_slice(&BASE64.decode(signature).ok()?).ok()?;
        serde_json::from_slice(&BASE64.decode(payload).ok()?).ok()
    }

    /// `None` for an anonymous visitor.
    pub fn customer(&self) -> Option<&CustomerId> {
        match &self.holder {
            Holder::Customer { customer, .. } => Some(customer),
            Holder::Visitor { .. } => None,
        }
    }
}
