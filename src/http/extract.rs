//! Reads bodies, parameters and ids within the stated limits, and names the field that is at fault.

use std::{borrow::Cow, ops::Deref, sync::Arc, time::Duration};

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, header, request::Parts},
};
use futures_util::StreamExt;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{App, guard::TokenHolder, problem::Problem, uploads::Upload};
use crate::{
    domain::{MOST_NESTING, too_deep},
    runtime::{Cursor, Page, Window},
};

const BODY_TIMEOUT: Duration = Duration::from_secs(20);
/// Parsed, a value takes dozens of times the two bytes that it can be written in.
const MOST_VALUES: usize = 100_000;
const MOST_ID_CHARACTERS: usize = 256;
pub const MOST_IN_A_PAGE: usize = 200;
const MOST_NOTE_BYTES: usize = 150_000;

/// A JSON object. An empty body counts as `{}`, and the content type is not asked for: curl sends another.
pub struct Body<T> {
    pub value: T,
    _upload: Upload,
}

pub async fn bytes(request: Request, app: &App) -> Result<(Vec<u8>, Upload), Problem> {
    let most = app.desk.settings().limits.body_bytes;
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", format!("A body can have {most} bytes."));
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if declared.is_some_and(|length: usize| length > most) {
        return Err(too_large());
    }
    let mut upload = app.uploads.begin(request.extensions().get::<TokenHolder>().map(|holder| holder.0.clone()));
    let read = async {
        let (mut chunks, mut body) = (request.into_body().into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "bad_body", "The body was cut off."))?;
            if body.len() + chunk.len() > most {
                return Err(too_large());
            }
            upload.grow_to(body.len() + chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok((body, upload))
    };
    let late = Problem::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow", "The body did not arrive in time.");
    tokio::time::timeout(BODY_TIMEOUT, read).await.unwrap_or(Err(late))
}

/// Counts the commas outside strings.
fn has_too_many_values(json: &[u8]) -> bool {
    let (mut quoted, mut escaped) = (false, false);
    let mut commas = json.iter().filter(|&&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        byte == b',' && !quoted
    });
    json.len() > MOST_VALUES && commas.nth(MOST_VALUES).is_some()
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let bad = |code, detail: String| Problem::new(StatusCode::BAD_REQUEST, code, detail);
    let nested = || bad("nested_too_deeply", format!("JSON can be nested {MOST_NESTING} levels deep."));
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii();
    if has_too_many_values(bytes) {
        return Err(bad("too_many_values", format!("A body can have {MOST_VALUES} JSON values.")));
    }
    let value: Value = match serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes }) {
        Ok(value) if too_deep(&value) => return Err(nested()),
        Ok(object @ Value::Object(_)) => object,
        Ok(_) => return Err(bad("bad_json", "The body must be a JSON object.".to_owned())),
        Err(error) if error.to_string().starts_with("recursion limit") => return Err(nested()),
        Err(error) => return Err(bad("bad_json", format!("The body is not JSON: {error}."))),
    };
    serde_path_to_error::deserialize(value).map_err(|error| {
        let (path, message) = (error.path().to_string(), error.into_inner().to_string());
        match message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
            Some(name) => Problem::invalid(format!("{path}.{name}").trim_start_matches('.'), "It is required."),
            None => Problem::invalid(&path, message),
        }
    })
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let (bytes, _upload) = bytes(request, app).await?;
        Ok(Body { value: parse(&bytes)?, _upload })
    }
}

pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Query::try_from_uri(&parts.uri).map(|query| Params(query.0)).map_err(|rejection| {
            // It reads "Failed to deserialize query string: FIELD: PROBLEM".
            match rejection.body_text().splitn(3, ": ").collect::<Vec<_>>()[..] {
                [_, field, problem] => Problem::invalid(field, problem),
                ref other => Problem::invalid("query", other.join(": ")),
            }
        })
    }
}

/// A caller's own name for something. It is taken exactly as it is.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Id(pub String);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Id, String> {
        let sound = !id.trim().is_empty() && id.chars().count() <= MOST_ID_CHARACTERS && !id.contains(char::is_control);
        sound
            .then_some(Id(id))
            .ok_or_else(|| format!("It must have 1 to {MOST_ID_CHARACTERS} characters, and no control characters."))
    }
}

impl Id {
    pub fn typed<T: From<String>>(self) -> T {
        self.0.into()
    }
}

/// The `{id}` in a route's path.
pub struct PathId<T>(pub T);

impl<T: From<String>, S: Send + Sync> FromRequestParts<S> for PathId<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(id) = Path::<String>::from_request_parts(parts, state)
            .await
            .map_err(|_| Problem::invalid("id", "It is not UTF-8."))?;
        Ok(PathId(Id::try_from(id).map_err(|problem| Problem::invalid("id", problem))?.typed()))
    }
}

/// Text that is not blank. `MOST` is in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const MOST: usize = MOST_NOTE_BYTES>(pub String);

/// A customer's text, which only the size of a body limits.
pub type LongText = Text<{ usize::MAX }>;

impl<const MOST: usize> TryFrom<String> for Text<MOST> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text {
            _ if text.chars().all(|c| c.is_whitespace() || c.is_control()) => Err("It must not be blank.".to_owned()),
            _ if text.len() > MOST => Err(format!("It can have {MOST} bytes.")),
            _ => Ok(Text(text)),
        }
    }
}

macro_rules! string_type {
    ($([$($generics:tt)*] $name:ty: $schema:tt,)*) => {$(
        impl<$($generics)*> Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl<$($generics)*> JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

string_type! {
    [] Id: {"type": "string", "minLength": 1, "maxLength": MOST_ID_CHARACTERS},
    [const MOST: usize] Text<MOST>: {"type": "string", "minLength": 1},
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// 50 by default.
    #[schemars(range(min = 1, max = MOST_IN_A_PAGE))]
    limit: Option<usize>,
}

impl<S: Sync> FromRequestParts<S> for Window {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Window, Problem> {
        let Params(Paging { cursor, limit }) = Params::from_request_parts(parts, state).await?;
        let read = |text: String| {
            let (first, second) = text.split_once('.')?;
            Some(Cursor(i64::from_str_radix(first, 16).ok()?, i64::from_str_radix(second, 16).ok()?))
        };
        let after = cursor
            .map(|text| read(text).ok_or_else(|| Problem::invalid("cursor", "It is not a cursor that Baton gave.")));
        let limit = page_size(limit)?;
        Ok(Window { after: after.transpose()?, limit })
    }
}

/// 50 unless the query says.
pub fn page_size(limit: Option<usize>) -> Result<usize, Problem> {
    let limit = Some(limit.unwrap_or(50)).filter(|limit| (1..=MOST_IN_A_PAGE).contains(limit));
    limit.ok_or_else(|| Problem::invalid("limit", format!("It must be from 1 to {MOST_IN_A_PAGE}.")))
}

/// One page of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct List<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

impl<T> List<T> {
    /// The page's records that `show` gives something for.
    pub fn of<U>(page: Page<U>, show: impl FnMut(U) -> Option<T>) -> axum::Json<List<T>> {
        let next_cursor = page.next.map(|Cursor(first, second)| format!("{first:x}.{second:x}"));
        axum::Json(List { items: page.items.into_iter().filter_map(show).collect(), next_cursor })
    }
}
