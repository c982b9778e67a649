//! Takes new mail from the folder. Every replica does; a mail's receipt makes doing it twice harmless.

use std::{convert::Infallible, time::Duration};

use tokio::time::sleep;

use super::{
    Mailbox,
    imap::{Connection, Folder},
    position::Position,
};
use crate::{
    channels::channel::Channel,
    config::MAILBOX,
    domain::Time,
    intake::MailHeaders,
    runtime::{Desk, DeskError, StoreError},
};

/// Providers lock an account that fails to sign in too often.
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

pub async fn keep_fetching(desk: &Desk, mailbox: &Mailbox) {
    let mut failures = 0;
    loop {
        let Err(error) = fetch_until_failure(desk, mailbox, &mut failures).await;
        let check_every = mailbox.settings.check_every.0;
        let pause = check_every.saturating_mul(2_u32.saturating_pow(failures)).min(LONGEST_PAUSE.max(check_every));
        failures += 1;
        tracing::warn!(again_in_seconds = pause.as_secs(), "the mailbox could not be read: {error:#}");
        sleep(pause).await;
    }
}

async fn fetch_until_failure(desk: &Desk, mailbox: &Mailbox, failures: &mut u32) -> anyhow::Result<Infallible> {
    let mut connection = mailbox.imap.connect().await?;
    take_new_mail(desk, mailbox, &mut connection).await?;
    tracing::info!("reading the mailbox");
    *failures = 0;
    loop {
        sleep(mailbox.settings.check_every.0).await;
        take_new_mail(desk, mailbox, &mut connection).await?;
    }
}

/// Each mail is stored, then marked as seen, and only then passed.
async fn take_new_mail(desk: &Desk, mailbox: &Mailbox, connection: &mut Connection<'_>) -> anyhow::Result<()> {
    let folder = connection.open_folder().await?;
    let mut position = load_position(desk, mailbox, &folder).await?;
    if position.next_uid >= folder.next_uid {
        return Ok(());
    }
    for uid in connection.uids(position.next_uid, position.earliest_arrival()).await? {
        let mail = connection.fetch(uid, desk.settings().limits.body_bytes).await?;
        let written_at = MailHeaders::of(&mail.raw).sent_at.as_ref().and_then(Time::of);
        if !position.is_old(uid, &mail, written_at) {
            position.note_arrival(mail.arrived_at, desk.now());
            match Box::pin(mailbox.receive(desk, mail)).await {
                Ok(()) => connection.mark_as_seen(uid).await?,
                // Trying again would not help, and would hold up every later mail.
                Err(DeskError::Store(StoreError::Unreadable(error))) => {
                    tracing::error!(uid, %error, "a mail is left unread, because its conversation is damaged");
                }
                Err(error) => return Err(error.into()),
            }
        }
        position.pass(uid);
        save_position(desk, mailbox, &position).await?;
    }
    Ok(())
}

fn position_name(Mailbox { settings, .. }: &Mailbox) -> String {
    format!("{MAILBOX} {} {}", settings.username(), settings.folder)
}

async fn load_position(desk: &Desk, mailbox: &Mailbox, folder: &Folder) -> Result<Position, StoreError> {
    let (name, host) = (position_name(mailbox), &mailbox.settings.imap.host);
    let stored = match desk.named_value(&name).await? {
        Some(stored) => stored,
        None => {
            let first = Position::at_first_connection(host, folder, desk.now());
            desk.named_value_or(&name, serde_json::to_string(&first)?).await?
        }
    };
    let mut position: Position = serde_json::from_str(&stored)?;
    if position.follow(host, folder) {
        tracing::warn!("the mailbox's folder has been renumbered; its recent mail is looked through again");
        save_position(desk, mailbox, &position).await?;
    }
    Ok(position)
}

async fn save_position(desk: &Desk, mailbox: &Mailbox, position: &Position) -> Result<(), StoreError> {
    desk.set_named_value(&position_name(mailbox), serde_json::to_string(position)?).await
}
