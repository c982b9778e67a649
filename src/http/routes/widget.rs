//! Where the widget gets a token for an anonymous visitor.

use std::{net::SocketAddr, time::Duration};

use axum::{
    Json,
    extract::{ConnectInfo, FromRequest, Request, State},
    http::{HeaderMap, StatusCode, header},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Shared;
use crate::{
    channels::{
        Channel,
        widget::{NewChat, client_address},
    },
    domain::{ConversationId, ConversationKey},
    http::{
        App,
        endpoint::{Access, Api},
        extract::Body,
        guard::TokenHolder,
        problem::Problem,
        tokens::{Claims, Holder, Token},
    },
};

/// Long enough for an answer that comes after a weekend.
const TOKEN_LIFE: Duration = Duration::from_hours(7 * 24);

pub fn add(api: &mut Api) {
    api.tag = "widget";
    api.add(
        "POST /v1/widget/chats",
        Access::Open,
        start_visitors_chat,
        "Start a chat for an anonymous visitor, or renew its token. It takes no key. The token lasts seven days, and \
         can set no identity.",
    )
    .takes::<VisitorsChat>()
    .header("Origin", "One of the desk's `widget.anonymous_origins`.")
    .gives::<Token>(201, "The token, for a new conversation or for that of the token given.")
    .gives_problem(401, "The token given has expired, or its conversation is erased.")
    .gives_problem(403, "Visitors from this origin are not let in.");
}

/// Which chat a token is wanted for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct VisitorsChat {
    /// A visitor's token to renew. Without one, the chat is new.
    token: Option<String>,
}

async fn start_visitors_chat(
    State(app): Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    mut request: Request,
) -> Result<(StatusCode, Json<Token>), Problem> {
    let origin = headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    let origin = origin.filter(|origin| app.desk.settings().widget.admits_visitors_from(origin)).ok_or_else(|| {
        Problem::forbidden("Anonymous visitors can chat only from the desk's `widget.anonymous_origins`.")
            .in_field("Origin")
    })?;
    // So that large bodies sent here share one place in the browsers' budget, and cannot hold up the desk's own.
    request.extensions_mut().insert(TokenHolder(String::new()));
    let (conversation, conversation_key) = match Body::<VisitorsChat>::from_request(request, &app).await?.value.token {
        Some(token) => chat_of(&app, &token).await?,
        None => {
            let hops: Vec<_> = headers.get_all("x-forwarded-for").iter().filter_map(|it| it.to_str().ok()).collect();
            app.channels.widget.limits.admit_chat(client_address(peer.ip(), &hops.join(",")))?;
            let id = ConversationId::from(format!("web-{:032x}", rand::random::<u128>()));
            app.channels.widget.receive(&app.desk, NewChat { id: id.clone(), origin: origin.to_owned() }).await?;
            let key = app.desk.state(&id).await?.key;
            (id, key)
        }
    };
    let (expires_at, holder) = (app.desk.now() + TOKEN_LIFE, Holder::Visitor { origin: origin.to_owned() });
    Ok((StatusCode::CREATED, Json(Claims { conversation, conversation_key, expires_at, holder }.sign(&app.desk))))
}

async fn chat_of(app: &App, token: &str) -> Result<(ConversationId, ConversationKey), Problem> {
    let ended =
        || Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", "This is not a visitor's token that is valid.");
    let is_valid = |claims: &Claims| claims.customer().is_none() && app.desk.now() < claims.expires_at;
    let claims = Claims::verify(token, &app.desk).filter(is_valid).ok_or_else(ended)?;
    match app.desk.state(&claims.conversation).await {
        Ok(state) if state.key == claims.conversation_key => Ok((state.id, state.key)),
        Err(error) if !error.is_not_found() => Err(error.into()),
        _ => Err(ended()),
    }
}
