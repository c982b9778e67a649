//! Reports query parameters that a route does not have. Refusing them would break callers that work today.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderName, HeaderValue},
    middleware::Next,
    response::Response,
};

pub const HEADER: HeaderName = HeaderName::from_static("baton-ignored-parameters");
const MOST_NAMED: usize = 10;
/// A longer name may be a secret that has lost its `name=`.
const LONGEST_NAME: usize = 32;

pub async fn report(State(known): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let pairs = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let unknown = pairs.map(|(name, _)| name).filter(|name| known.iter().all(|known| known != name));
    let shown = unknown.take(MOST_NAMED).map(|name| match name.len() {
        ..=LONGEST_NAME => url::form_urlencoded::byte_serialize(name.as_bytes()).collect(),
        _ => "(too long)".to_owned(),
    });
    let names = shown.collect::<Vec<String>>().join(", ");
    let mut response = next.run(request).await;
    if !names.is_empty()
        && let Ok(value) = HeaderValue::from_str(&names)
    {
        tracing::warn!(parameters = names, "unknown query parameters were ignored");
        response.headers_mut().insert(HEADER, value);
    }
    response
}
