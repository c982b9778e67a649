//! The log, as pages and as streams. A stream reads the next events from the database only when its client has
//! taken the last, so it has no gaps, and a slow reader holds one page at most.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{
    Json,
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse, Response,
        sse::{self, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use super::{PARTIES, STAFF, Shared};
use crate::{
    channels::widget::StreamPlace,
    domain::{ConversationId, ConversationKey, Event, EventId, Happened, RecordId},
    http::{
        App,
        auth::{Caller, KeyCheck},
        endpoint::Api,
        extract::{List, Params, PathId},
        problem::Problem,
    },
    runtime::{FeedCursor, Handle, Window},
};

const PAGE: usize = 100;
const RECHECK_CALLER: Duration = Duration::from_secs(3);
const LAST_EVENT_ID: &str = "Last-Event-ID";

pub fn add(api: &mut Api) {
    let (resume, frames) =
        ("Resume after the event with this SSE id.", "Each frame's `event` is the type, and its `data` an Event.");
    api.tag = "events";
    api.add("GET /v1/conversations/{id}/events", STAFF, list_events, "Read the audit trail. Oldest first.")
        .lists::<Event>();
    api.add(
        "GET /v1/conversations/{id}/events/stream",
        PARTIES,
        stream_conversation,
        "Follow a conversation. It starts at the beginning. All but staff get only public messages and changes of status.",
    )
    .query::<Resume>()
    .header(LAST_EVENT_ID, resume)
    .gives_text("text/event-stream", frames);
    api.add(
        "GET /v1/events/stream",
        STAFF,
        stream_desk,
        "Follow the whole desk. It starts now; `after=0` starts at the beginning.",
    )
    .query::<Resume>()
    .header(LAST_EVENT_ID, resume)
    .gives_text("text/event-stream", frames);
}

#[derive(Deserialize, JsonSchema)]
struct Resume {
    /// The same as `Last-Event-ID`, which wins over it.
    after: Option<String>,
}

impl Resume {
    fn position(self, headers: &HeaderMap, read: impl Fn(&str) -> Option<i64>) -> Result<Option<i64>, Problem> {
        let header = headers.get(LAST_EVENT_ID).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        let given = header.or(self.after).filter(|id| !id.is_empty());
        given
            .map(|id| read(&id).ok_or_else(|| Problem::invalid(LAST_EVENT_ID, "It is not an id from this stream.")))
            .transpose()
    }
}

enum Source {
    Conversation { handle: Handle, key: ConversationKey, after: i64, _visitors_place: Option<StreamPlace> },
    Desk(FeedCursor),
}

struct Follower {
    app: Arc<App>,
    caller: Caller,
    source: Source,
}

impl Follower {
    /// Waits for `ready`; `None` if the caller loses the right to the stream meanwhile.
    async fn while_allowed<T>(app: &App, caller: &Caller, ready: impl Future<Output = T>) -> Option<T> {
        let mut ready = pin!(ready);
        loop {
            match timeout(RECHECK_CALLER, &mut ready).await {
                Ok(value) => return Some(value),
                Err(_) => caller.still_valid(app, KeyCheck::Recent).await.ok()?,
            }
        }
    }

    /// The next frames, perhaps none; `None` ends the stream, and a client then resumes.
    async fn next(&mut self) -> Option<Vec<sse::Event>> {
        let (app, caller, desk) = (&self.app, &self.caller, &self.app.desk);
        let events: Vec<(String, Event)> = match &mut self.source {
            Source::Conversation { handle, key, after, .. } => {
                let state = Self::while_allowed(app, caller, desk.events_after(handle, *key, *after)).await??;
                let from = caller.sees_from(&state).ok()?.max(*after);
                let page = desk.events(*key, Window { after: None, limit: PAGE }.starting_after(from)).await.ok()?;
                // A bot must not read past a state in which it still owned the conversation.
                *after = page.next.map_or(state.serial, |cursor| cursor.0.min(state.serial));
                let is_known = |event: &Event| event.id.address().is_some_and(|address| address.number <= state.serial);
                page.items.into_iter().filter(is_known).map(|event| (event.id.to_string(), event)).collect()
            }
            Source::Desk(cursor) => {
                Self::while_allowed(app, caller, cursor.until_ready()).await?;
                let events = desk.read_feed(cursor, PAGE).await.ok()?;
                events.into_iter().map(|(position, event)| (position.to_string(), event)).collect()
            }
        };
        caller.still_valid(app, KeyCheck::Stored).await.ok()?;
        let shown = events.into_iter().filter(|(_, event)| self.caller.is_staff() || event.body.is_public());
        let frames = shown.map(|(id, mut event)| {
            if let Happened::MessageCreated(message) = &mut event.body {
                self.caller.redact(message);
            }
            sse::Event::default().id(id).event(event.body.name()).json_data(&event).ok()
        });
        frames.collect()
    }

    fn respond(self) -> Response {
        let stopping = self.app.controls.draining.clone().cancelled_owned();
        let pages = stream::unfold(self, async |mut follower| Some((stream::iter(follower.next().await?), follower)));
        // The first frame makes the headers go out before there is any event.
        let frames = stream::iter([sse::Event::default().retry(Duration::from_secs(1))]).chain(pages.flatten());
        Sse::new(frames.map(Ok::<_, Infallible>).take_until(stopping)).keep_alive(KeepAlive::default()).into_response()
    }
}

async fn list_events(
    State(app): Shared,
    PathId(id): PathId<ConversationId>,
    window: Window,
) -> Result<Json<List<Event>>, Problem> {
    Ok(List::of(app.desk.events(app.desk.state(&id).await?.key, window).await?, Some))
}

async fn stream_conversation(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    Params(resume): Params<Resume>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (handle, state) = app.desk.follow(&id).await?;
    caller.sees_from(&state)?;
    // An id from before an erasure belongs to another conversation of the same name.
    let after = resume.position(&headers, |id| {
        let address = EventId::from(id).address()?;
        Some(if address.key == state.key { address.number } else { 0 })
    })?;
    let place = caller.is_visitor().then(|| app.channels.widget.limits.admit_stream(&id)).transpose()?;
    let source = Source::Conversation { handle, key: state.key, after: after.unwrap_or(0), _visitors_place: place };
    Ok(Follower { app, caller, source }.respond())
}

async fn stream_desk(
    State(app): Shared,
    caller: Caller,
    Params(resume): Params<Resume>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let cursor = app.desk.follow_feed(resume.position(&headers, |id| id.parse().ok())?).await?;
    Ok(Follower { source: Source::Desk(cursor), app, caller }.respond())
}
