//! What stands before every route.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tracing::Instrument;

use super::{
    App,
    auth::{Audience, Caller, has_token},
    extract::PathId,
    problem::Problem,
};
use crate::{
    domain::ConversationId,
    net::{Trace, span_in_trace},
};

pub async fn every_request(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let given = request.headers().get("x-request-id").and_then(|id| id.to_str().ok());
    let given = given.filter(|id| (1..=100).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic()));
    let request_id = given.map_or_else(|| format!("{:016x}", rand::random::<u64>()), str::to_owned);
    let traceparent = request.headers().get("traceparent").and_then(|header| header.to_str().ok());
    let trace = Trace::under(traceparent.and_then(Trace::from_traceparent));
    let span = span_in_trace!(trace, "request", request_id, method = %request.method(), path = request.uri().path());
    let changes_something = !request.method().is_safe();
    let served = async {
        let foreign = foreign_header(&app, &request);
        // A page on another site can make a browser call loopback. With keys it would have none to send.
        let response = match foreign {
            Some(name) if !app.gate.has_keys(&app.desk).await.unwrap_or(false) => {
                let detail = "Without keys Baton serves only this machine. Make one with `baton keys create`.";
                Problem::new(StatusCode::FORBIDDEN, "not_local", detail).in_field(name).into_response()
            }
            _ => next.run(request).await,
        };
        let status = response.status();
        if changes_something || status.is_client_error() || status.is_server_error() {
            tracing::info!(status = status.as_u16(), "answered");
        } else {
            tracing::debug!(status = status.as_u16(), "answered");
        }
        response
    };
    let mut response = trace.around(served).instrument(span).await;
    response
        .headers_mut()
        .extend(HeaderValue::try_from(request_id).ok().map(|id| (header::HeaderName::from_static("x-request-id"), id)));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn foreign_header(app: &App, request: &Request) -> Option<&'static str> {
    let header = |name| request.headers().get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let host = header(header::HOST).unwrap_or("localhost");
    let is_local = host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    });
    let is_ours = |origin: &str| {
        origin.strip_prefix("http://") == Some(host)
            || app.desk.settings().desk.cors_origins.iter().any(|allowed| allowed == origin)
    };
    // With no keys, a request that has no token is an admin's. So these are all that a visitor's page may make.
    let is_a_visitors = |origin: &str| {
        let needs_no_key = request.method() == Method::OPTIONS
            || request.uri().path().starts_with("/v1/widget/")
            || has_token(request.headers(), request.uri());
        needs_no_key && app.desk.settings().widget.admits_visitors_from(origin)
    };
    match header(header::ORIGIN) {
        _ if !is_local => Some("Host"),
        Some(origin) if !is_ours(origin) && !is_a_visitors(origin) => Some("Origin"),
        _ => None,
    }
}

/// Marks a request that was made with a token for this conversation.
#[derive(Clone)]
pub struct TokenHolder(pub String);

/// Lets in an admin and the `allowed`, and holds a token to its one conversation.
pub async fn admit(
    State((app, allowed)): State<(Arc<App>, &'static [Audience])>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let caller = Caller::authenticate(&app, &parts).await?;
    if caller.audience != Audience::Admin && !allowed.contains(&caller.audience) {
        return Err(Problem::forbidden(&format!("The role `{}` may not do this.", <&str>::from(caller.audience))));
    }
    if let Some(claims) = &caller.claims
        && PathId::<ConversationId>::from_request_parts(&mut parts, &()).await?.0 != claims.conversation
    {
        return Err(Problem::forbidden("This token is for another conversation."));
    }
    app.gate.throttle(&caller)?;
    if let Some(claims) = &caller.claims {
        parts.extensions.insert(TokenHolder(claims.conversation.to_string()));
    }
    parts.extensions.insert(caller);
    Ok(next.run(Request::from_parts(parts, body)).await)
}
