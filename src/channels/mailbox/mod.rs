//! A mailbox: IMAP in, and SMTP out.

mod attachments;
mod composing;
mod fetching;
mod imap;
mod link;
mod login;
mod mirroring;
mod placing;
mod position;
mod receiving;
mod smtp;

use std::time::Duration;

pub use self::fetching::keep_fetching;
use self::{
    imap::{FetchedMail, Imap},
    link::{Call, Link},
    login::Login,
    smtp::Smtp,
};
use super::channel::{CallKind, Channel, DeliveryError, Outbound};
use crate::{
    config::{MAILBOX, MailboxSettings, Notices, Settings, Span},
    domain::{Commit, OutgoingId, RecordId},
    net,
    runtime::{Desk, DeskError},
};

pub struct Mailbox {
    settings: MailboxSettings,
    notices: Notices,
    imap: Imap,
    smtp: Smtp,
}

impl Mailbox {
    pub fn new(settings: &MailboxSettings, desk: &Settings) -> anyhow::Result<Mailbox> {
        net::install_tls_provider();
        let login = Login::new(settings, desk)?;
        Ok(Mailbox {
            smtp: Smtp::new(settings, login.for_sending(settings))?,
            imap: Imap::new(settings, login)?,
            notices: desk.notices.clone(),
            settings: settings.clone(),
        })
    }

    /// Signs in to each server, and changes nothing there.
    pub async fn probe(&self) -> [(&'static str, anyhow::Result<()>); 2] {
        let reading = async { self.imap.connect().await?.open_folder().await.map(drop) };
        [("IMAP", reading.await), ("SMTP", self.smtp.connect().await.map(drop))]
    }
}

impl Channel for Mailbox {
    type Event = FetchedMail;

    async fn receive(&self, desk: &Desk, mail: FetchedMail) -> Result<(), DeskError> {
        receiving::receive(desk, &self.settings, mail).await
    }
}

impl Outbound for Mailbox {
    const NAME: &'static str = MAILBOX;
    const TITLE: &'static str = "The mail server";
    /// Providers allow a mailbox only a few connections at a time.
    const LANES_AT_ONCE: usize = 3;

    type Link = Link;
    type Call = Call;

    fn mirror(&self, link: &mut Link, commit: &Commit) -> Vec<Call> {
        mirroring::mails_for(&self.notices, link, commit)
    }

    fn classify(call: &Call) -> (&'static str, CallKind) {
        match call {
            Call::Reply { .. } => ("reply", CallKind::BotReply),
            Call::StaffReply { .. } => ("staff_reply", CallKind::StaffReply),
        }
    }

    fn is_wanted(link: &Link, call: &Call, number: i64) -> bool {
        matches!(call, Call::StaffReply { .. }) || number >= link.replies_from
    }

    async fn deliver(&self, link: &Link, call: &Call, id: &OutgoingId) -> Result<(), DeliveryError> {
        let number = id.address().map_or(0, |address| address.number);
        let mail = composing::mail(&self.settings, link, call, number).map_err(DeliveryError::Refused)?;
        self.smtp.send(&mail).await
    }

    fn retry_schedule(&self) -> &[Span] {
        &self.settings.retry
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout.0
    }
}
