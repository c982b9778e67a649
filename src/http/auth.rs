//! Who is calling, and how much of a conversation they may see.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, Uri, header, request::Parts},
};
use governor::{DefaultKeyedRateLimiter, Quota};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Mutex;

use super::{
    App,
    problem::Problem,
    tokens::{Claims, Holder, TOKEN_PREFIX},
};
use crate::{
    domain::{Conversation, Key, KeyRole, Message, OwnerKind, RecordId, State},
    engine::Actor,
    runtime::Desk,
};

const TOKEN_QUOTA: Quota = Quota::per_second(NonZeroU32::new(5).unwrap()).allow_burst(NonZeroU32::new(50).unwrap());
const RECHECK_FOR_KEYS: Duration = Duration::from_millis(25);
const RECENT_FOR: Duration = Duration::from_secs(3);
const SWEEP_LIMITER_AT: usize = 100_000;

/// What kind of caller a key or a token makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Audience {
    Admin,
    Agent,
    Channel,
    Specialist,
    Customer,
}

#[derive(Clone)]
pub struct Caller {
    pub audience: Audience,
    pub key: Option<Key>,
    pub claims: Option<Claims>,
}

/// Which keys a caller is checked against.
#[derive(Clone, Copy)]
pub enum KeyCheck {
    /// As they are now. Nothing is shown on less.
    Stored,
    /// As they were a few seconds ago. It is enough to end an idle stream, and one query serves them all.
    Recent,
}

#[derive(Default)]
struct RecentKeys {
    keys: Arc<Vec<Key>>,
    read_at: Option<Instant>,
}

pub struct Gate {
    recent_keys: Mutex<RecentKeys>,
    has_keys: AtomicBool,
    keys_checked_at: AtomicI64,
    keys: DefaultKeyedRateLimiter<String>,
    tokens: DefaultKeyedRateLimiter<String>,
}

fn unauthorized(detail: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
}

impl Gate {
    pub fn new(requests_per_second: u32) -> Gate {
        let quota = Quota::per_second(NonZeroU32::new(requests_per_second).unwrap_or(NonZeroU32::MIN));
        let (keys, tokens) = (DefaultKeyedRateLimiter::keyed(quota), DefaultKeyedRateLimiter::keyed(TOKEN_QUOTA));
        let (has_keys, keys_checked_at) = (AtomicBool::new(false), AtomicI64::new(0));
        Gate { recent_keys: Mutex::default(), has_keys, keys_checked_at, keys, tokens }
    }

    /// A read that fails is not tried again at once, and leaves the last list standing.
    async fn recent_keys(&self, desk: &Desk) -> Arc<Vec<Key>> {
        let mut recent = self.recent_keys.lock().await;
        if recent.read_at.is_none_or(|read_at| read_at.elapsed() >= RECENT_FOR) {
            if let Ok(keys) = desk.keys().all().await {
                recent.keys = Arc::new(keys);
            }
            recent.read_at = Some(Instant::now());
        }
        recent.keys.clone()
    }

    /// Keys are never deleted, so a yes is for good.
    pub async fn has_keys(&self, desk: &Desk) -> Result<bool, Problem> {
        let now = desk.now();
        if !self.has_keys.load(Ordering::Relaxed)
            && now.0.abs_diff(self.keys_checked_at.load(Ordering::Relaxed)) >= RECHECK_FOR_KEYS.as_millis() as u64
        {
            self.has_keys.fetch_or(desk.keys().any().await?, Ordering::Relaxed);
            self.keys_checked_at.store(now.0, Ordering::Relaxed);
        }
        Ok(self.has_keys.load(Ordering::Relaxed))
    }

    pub fn throttle(&self, caller: &Caller) -> Result<(), Problem> {
        let (limiter, name) = match &caller.claims {
            Some(claims) => (&self.tokens, claims.conversation.to_string()),
            None => (&self.keys, caller.key.as_ref().map(|key| key.id.to_string()).unwrap_or_default()),
        };
        if caller.claims.is_some() && limiter.len() > SWEEP_LIMITER_AT {
            limiter.retain_recent();
        }
        limiter.check_key(&name).map_err(|_| {
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "Too many requests with this key or token.")
        })
    }
}

pub fn has_token(headers: &HeaderMap, uri: &Uri) -> bool {
    credential(headers, uri).is_some_and(|secret| secret.starts_with(TOKEN_PREFIX))
}

fn credential<'a>(headers: &'a HeaderMap, uri: &'a Uri) -> Option<&'a str> {
    let in_header = headers.get(header::AUTHORIZATION).map(|value| {
        let bearer = value
            .to_str()
            .ok()
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        bearer.map_or("", |(_, secret)| secret.trim())
    });
    // A browser's EventSource cannot set a header. Keys are not taken this way: URLs end up in logs.
    let in_query = || {
        uri.query()?
            .split('&')
            .find_map(|pair| pair.strip_prefix("token="))
            .filter(|token| token.starts_with(TOKEN_PREFIX))
    };
    in_header.or_else(in_query)
}

impl Caller {
    pub async fn authenticate(app: &App, parts: &Parts) -> Result<Caller, Problem> {
        let (desk, secret) = (&app.desk, credential(&parts.headers, &parts.uri));
        if let Some(token) = secret.filter(|secret| secret.starts_with(TOKEN_PREFIX)) {
            let claims = Claims::verify(token, desk).ok_or_else(|| unauthorized("This token is not valid."))?;
            let caller = Caller { audience: Audience::Customer, key: None, claims: Some(claims) };
            return caller.still_valid(app, KeyCheck::Stored).await.map(|()| caller);
        }
        let key = match secret {
            Some(secret) => desk.keys().with_secret(secret).await?,
            None => None,
        };
        let audience = match key.as_ref().map(|key| key.role) {
            Some(KeyRole::Admin) => Audience::Admin,
            Some(KeyRole::Agent) => Audience::Agent,
            Some(KeyRole::Channel) => Audience::Channel,
            Some(KeyRole::Specialist) => Audience::Specialist,
            None if !app.gate.has_keys(desk).await? => Audience::Admin,
            None if secret.is_some_and(|secret| !secret.is_empty()) => {
                return Err(unauthorized("This key is not known, or has been revoked."));
            }
            None => {
                return Err(unauthorized("Send a key as `Authorization: Bearer KEY`. `baton keys create` makes one."));
            }
        };
        let caller = Caller { audience, key, claims: None };
        let is_external =
            |name: &str| desk.settings().specialists.get(name).is_some_and(|each| each.kind == OwnerKind::External);
        match caller.specialist() {
            Some(name) if !is_external(name) => {
                Err(Problem::forbidden(&format!("This key is for `{name}`, which is not an external specialist.")))
            }
            _ => Ok(caller),
        }
    }

    /// Streams ask this again as they go.
    pub async fn still_valid(&self, app: &App, check: KeyCheck) -> Result<(), Problem> {
        if self.claims.as_ref().is_some_and(|claims| claims.expires_at <= app.desk.now()) {
            return Err(unauthorized("This token has expired."));
        }
        let key_id = match self.claims.as_ref().map(|claims| &claims.holder) {
            Some(Holder::Visitor { origin }) => {
                let is_welcome = app.desk.settings().widget.admits_visitors_from(origin);
                return is_welcome
                    .then_some(())
                    .ok_or_else(|| unauthorized("This site's visitors are no longer let in."));
            }
            Some(Holder::Customer { key_id, .. }) => key_id.as_ref(),
            None => self.key.as_ref().map(|key| &key.id),
        };
        let valid = match (key_id, check) {
            (Some(id), KeyCheck::Stored) => app.desk.keys().is_active(id).await?,
            (None, KeyCheck::Stored) => !app.gate.has_keys(&app.desk).await?,
            // A key that is not in the list is newer than the list.
            (Some(id), KeyCheck::Recent) => {
                !app.gate.recent_keys(&app.desk).await.iter().any(|key| key.id == *id && key.revoked_at.is_some())
            }
            (None, KeyCheck::Recent) => app.gate.recent_keys(&app.desk).await.is_empty(),
        };
        valid.then_some(()).ok_or_else(|| unauthorized("The key behind this has been revoked."))
    }

    pub fn is_staff(&self) -> bool {
        matches!(self.audience, Audience::Admin | Audience::Agent)
    }

    pub fn is_visitor(&self) -> bool {
        self.claims.as_ref().is_some_and(|claims| claims.customer().is_none())
    }

    /// The external specialist that the key is for.
    pub fn specialist(&self) -> Option<&str> {
        self.key.as_ref()?.specialist.as_deref()
    }

    /// `person` names who acted, where a frontend shares one key among its staff.
    pub fn actor(&self, person: Option<&str>) -> Actor {
        let name = match (person, &self.key) {
            (Some(person), Some(key)) if person != key.name => format!("{person} via {}", key.name),
            (Some(person), _) => person.to_owned(),
            (None, key) => key.as_ref().map_or("staff", |key| &key.name).to_owned(),
        };
        let person = person.map_or_else(|| name.clone(), str::to_owned);
        Actor { name, person, specialist: self.specialist().map(str::to_owned), seen_version: None }
    }

    /// The number after which the caller may see the conversation's log. An outside bot sees only its own time.
    pub fn sees_from(&self, state: &State) -> Result<i64, Problem> {
        let from = match (self.specialist(), &self.claims) {
            (Some(name), _) => state
                .handoff_id()
                .filter(|_| state.owner_name() == Some(name) && state.owned_outside())
                .and_then(RecordId::address)
                .map(|address| address.number),
            (_, Some(claims)) => (claims.conversation_key == state.key).then_some(0),
            _ => Some(0),
        };
        from.ok_or_else(|| Problem::not_found("conversation"))
    }

    /// The original of a message can hold headers and quoted mail that are not for a customer or an outside bot.
    pub fn redact(&self, message: &mut Message) {
        if let Some(original) = &mut message.original
            && !self.is_staff()
        {
            original.preview.clear();
        }
    }

    pub fn view(&self, state: &State) -> Conversation {
        match self.audience {
            Audience::Admin | Audience::Agent => state.conversation(),
            // The subject is from before its time.
            Audience::Specialist => Conversation { subject: String::new(), ..state.conversation().public() },
            Audience::Channel | Audience::Customer => state.conversation().public(),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Caller, Problem> {
        parts.extensions.remove().ok_or_else(|| unauthorized("This route needs a key."))
    }
}
