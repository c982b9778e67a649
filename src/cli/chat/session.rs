//! Reads lines, and shows a conversation's events as they are stored.

use std::{
    io::{self, BufRead, IsTerminal, Write},
    time::Duration,
};

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{sync::mpsc, time};

use super::client::Client;
use crate::{
    cli::{
        narration::narrate,
        output::{print, unless_closed},
    },
    domain::{Approval, Happened, Role},
};

const POLL_WHILE_WORKING: Duration = Duration::from_millis(40);
/// Staff may reply or approve from elsewhere.
const POLL_WHILE_IDLE: Duration = Duration::from_secs(1);
const HELP: &str = "/approve and /reject [COMMENT] decide as staff, /new [CUSTOMER] starts afresh, /quit ends.";

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    next_cursor: Option<String>,
}

/// A conversation, and how far it has been shown.
struct Place {
    path: String,
    id: String,
    /// The last page has no cursor to go on from, so it is read again.
    cursor: Option<String>,
    shown_of_page: usize,
}

pub struct Session {
    client: Client,
    customer: Option<String>,
    /// `None` until the first message is stored.
    place: Option<Place>,
    interactive: bool,
    dims: bool,
}

impl Session {
    pub fn new(client: Client, customer: Option<String>) -> Session {
        let on_screen = io::stdout().is_terminal();
        Session {
            client,
            customer: customer.filter(|id| !id.is_empty()),
            place: None,
            interactive: on_screen && io::stdin().is_terminal(),
            dims: on_screen && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }

    pub async fn run(mut self) -> anyhow::Result<()> {
        self.converse().await.or_else(|error| unless_closed(Err(error.downcast()?)))
    }

    async fn converse(&mut self) -> anyhow::Result<()> {
        // A wrong address or key should show before anything is typed.
        self.client.get::<Value>("approvals", &[("limit", Some("1"))]).await?;
        print(&format!("You are {}. {HELP}", self.who()))?;
        let mut lines = input();
        while let Some(line) = self.next_line(&mut lines).await? {
            if line.trim() == "/quit" {
                break;
            }
            match self.obey(line.trim()).await {
                Err(error) if self.interactive => print(&format!("{error:#}"))?,
                // A script must not go on as if the line had been taken.
                outcome => outcome?,
            }
            self.show_until_settled().await?;
        }
        Ok(())
    }

    async fn next_line(&mut self, lines: &mut mpsc::Receiver<String>) -> anyhow::Result<Option<String>> {
        loop {
            if self.interactive {
                write!(io::stdout(), "{}> ", self.who()).and_then(|()| io::stdout().flush())?;
            }
            loop {
                if let Ok(line) = time::timeout(POLL_WHILE_IDLE, lines.recv()).await {
                    return Ok(line);
                }
                let lines = self.new_lines().await?;
                if !lines.is_empty() {
                    print(&format!("\n{}", lines.join("\n")))?;
                    break;
                }
            }
        }
    }

    async fn obey(&mut self, line: &str) -> anyhow::Result<()> {
        let (command, rest) = line.split_once(' ').map_or((line, ""), |(command, rest)| (command, rest.trim()));
        match command {
            "" => {}
            "/approve" | "/reject" => self.decide(command, rest).await?,
            "/new" => {
                self.place = None;
                if !rest.is_empty() {
                    self.customer = Some(rest.to_owned());
                }
                print(&format!("A new conversation, as {}.", self.who()))?;
            }
            "/help" => print(HELP)?,
            // "/api/files gives 500" is a message.
            _ if command.strip_prefix('/').is_some_and(|word| word.chars().all(char::is_alphabetic)) => {
                bail!("there is no command {command}. {HELP}")
            }
            _ => self.say(line).await?,
        }
        Ok(())
    }

    async fn say(&mut self, text: &str) -> anyhow::Result<()> {
        let new = || format!("chat_{:016x}", rand::random::<u64>());
        let id = self.place.as_ref().map_or_else(new, |place| place.id.clone());
        let path = format!("conversations/{id}");
        let message = json!({"text": text, "customer": self.customer.as_ref().map(|id| json!({"id": id}))});
        self.client.post(&format!("{path}/messages?wait=0"), &message).await?;
        self.place.get_or_insert(Place { path, id, cursor: None, shown_of_page: 0 });
        Ok(())
    }

    async fn decide(&self, route: &str, comment: &str) -> anyhow::Result<()> {
        const NOTHING: &str = "nothing in this conversation awaits approval";
        let id = &self.place.as_ref().context(NOTHING)?.id;
        let pending: Page<Approval> = self.client.get("approvals", &[("conversation_id", Some(id))]).await?;
        let latest = pending.items.iter().max_by_key(|approval| approval.created_at).context(NOTHING)?;
        self.client.post(&format!("approvals/{}{route}", latest.id), &json!({"comment": comment})).await
    }

    async fn show_until_settled(&mut self) -> anyhow::Result<()> {
        while let Some(place) = &self.place {
            // The status is read first, so that the events include all that led to it.
            let conversation: Value = self.client.get(&place.path, &[]).await?;
            let lines = self.new_lines().await?;
            lines.iter().try_for_each(|line| print(line))?;
            match conversation["status"].as_str() {
                Some("working") => time::sleep(POLL_WHILE_WORKING).await,
                Some("waiting_for_approval") => return Ok(print("As staff, you can /approve or /reject it.")?),
                Some("waiting_for_owner") => {
                    let owner = conversation["owner"]["name"].as_str().unwrap_or_default();
                    return Ok(print(&format!("It waits for {owner}, and Baton is silent. /new starts afresh."))?);
                }
                _ => break,
            }
        }
        Ok(())
    }

    async fn new_lines(&mut self) -> anyhow::Result<Vec<String>> {
        let mut lines = Vec::new();
        while let Some(place) = &mut self.place {
            let query = [("cursor", place.cursor.as_deref()), ("limit", Some("25"))];
            let page: Page<Value> = self.client.get(&format!("{}/events", place.path), &query).await?;
            // A newer server may have kinds of event that this version lacks.
            let events = page.items.iter().skip(place.shown_of_page).flat_map(Happened::deserialize);
            let is_typed =
                |event: &Happened| matches!(event, Happened::MessageCreated(message) if message.role == Role::Customer);
            for event in events.filter(|event| !(self.interactive && is_typed(event))) {
                let dim = self.dims && !matches!(event, Happened::MessageCreated(_));
                lines.extend(narrate(&event).map(|line| if dim { format!("\x1b[2m{line}\x1b[0m") } else { line }));
            }
            place.shown_of_page = page.items.len();
            let Some(next) = page.next_cursor else { break };
            place.cursor = Some(next);
            place.shown_of_page = 0;
        }
        Ok(lines)
    }

    fn who(&self) -> &str {
        self.customer.as_deref().unwrap_or("anonymous")
    }
}

/// On a thread of its own, because a read that is under way would keep the runtime from stopping.
fn input() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut read = io::stdin().lock().split(b'\n').map_while(Result::ok);
        read.try_for_each(|line| sender.blocking_send(String::from_utf8_lossy(&line).into_owned()))
    });
    lines
}
