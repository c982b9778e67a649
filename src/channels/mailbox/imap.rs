//! Reads a folder on the IMAP server.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use async_imap::{Authenticator, Client, Session, types::Flag};
use futures_util::TryStreamExt;
use rustls::{ClientConfig, pki_types::ServerName};
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::login::{Login, Secret};
use crate::{
    config::{MailServer, MailboxSettings},
    domain::{Time, clip},
};

/// An answer that cannot be parsed is quoted in its error, and may be a whole mail.
const MOST_ERROR_BYTES: usize = 200;

pub struct Imap {
    server: MailServer,
    tls: TlsConnector,
    login: Login,
    folder: String,
    timeout: Duration,
}

pub struct Connection<'a> {
    imap: &'a Imap,
    session: Session<TlsStream<TcpStream>>,
}

/// A folder as it stands.
pub struct Folder {
    /// It changes when the server has numbered the folder's mails anew.
    pub uid_validity: u32,
    pub next_uid: u32,
}

pub struct FetchedMail {
    pub raw: Vec<u8>,
    /// It is longer than `raw`.
    pub is_cut: bool,
    /// By the server's clock.
    pub arrived_at: Time,
    pub is_seen: bool,
    /// Someone has replied to it from a mail program.
    pub is_answered: bool,
}

/// A server that refuses the token says why in a second challenge, which takes an empty answer.
struct XOAuth2(Option<String>);

impl Authenticator for XOAuth2 {
    type Response = String;

    fn process(&mut self, _challenge: &[u8]) -> String {
        self.0.take().unwrap_or_default()
    }
}

impl Imap {
    pub fn new(settings: &MailboxSettings, login: Login) -> anyhow::Result<Imap> {
        Ok(Imap {
            server: settings.imap.clone(),
            tls: Arc::new(ClientConfig::with_platform_verifier().context("mailbox.imap")?).into(),
            login,
            folder: settings.folder.clone(),
            timeout: settings.timeout.0,
        })
    }

    pub async fn connect(&self) -> anyhow::Result<Connection<'_>> {
        Ok(Connection { session: self.in_time(self.sign_in()).await?, imap: self })
    }

    async fn sign_in(&self) -> anyhow::Result<Session<TlsStream<TcpStream>>> {
        const NO_GREETING: &str = "it closed the connection";
        let MailServer { host, port, starttls } = &self.server;
        let secret = self.login.secret().await?;
        let mut socket = TcpStream::connect((host.as_str(), *port)).await?;
        if *starttls {
            let mut in_the_clear = Client::new(socket);
            in_the_clear.read_response().await?.context(NO_GREETING)?;
            in_the_clear.run_command_and_check_ok("STARTTLS", None).await.context("it refused STARTTLS")?;
            socket = in_the_clear.into_inner();
        }
        let mut client = Client::new(self.tls.connect(ServerName::try_from(host.clone())?, socket).await?);
        if !starttls {
            client.read_response().await?.context(NO_GREETING)?;
        }
        let username = &self.login.username;
        let signed_in = match secret {
            Secret::Password(_) => client.login(username, secret.expose()).await,
            Secret::Token(_) => {
                let answer = format!("user={username}\x01auth=Bearer {}\x01\x01", secret.expose());
                client.authenticate("XOAUTH2", XOAuth2(Some(answer))).await
            }
        };
        match signed_in {
            Ok(session) => Ok(session),
            Err((error, _)) => Err(self.login.refused(&secret, error).await),
        }
    }

    async fn in_time<T>(&self, exchange: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let outcome = tokio::time::timeout(self.timeout, exchange).await.context("it did not answer in time")?;
        outcome.map_err(|error| anyhow!(clip(&format!("{error:#}"), MOST_ERROR_BYTES)))
    }
}

impl Connection<'_> {
    pub async fn open_folder(&mut self) -> anyhow::Result<Folder> {
        let Connection { imap, session } = self;
        let opening = async {
            let folder = session.select(&imap.folder).await.with_context(|| format!("cannot open {}", imap.folder))?;
            let numbers = folder.uid_validity.zip(folder.uid_next);
            let (uid_validity, next_uid) =
                numbers.context("it closed the connection, or gave no UIDVALIDITY or UIDNEXT")?;
            Ok(Folder { uid_validity, next_uid })
        };
        imap.in_time(opening).await
    }

    /// The UIDs from `first_uid` on, in order, of the mails that arrived on the day of `since` or later.
    pub async fn uids(&mut self, first_uid: u32, since: Time) -> anyhow::Result<Vec<u32>> {
        let Connection { imap, session } = self;
        let query = format!("UID {first_uid}:* SINCE {}", since.date().strftime("%d-%b-%Y"));
        let found = imap.in_time(async { Ok(session.uid_search(query).await?) }).await?;
        // `N:*` takes in the last mail even if that is below N.
        let mut uids: Vec<u32> = found.into_iter().filter(|uid| *uid >= first_uid).collect();
        uids.sort_unstable();
        Ok(uids)
    }

    /// It does not mark the mail as seen.
    pub async fn fetch(&mut self, uid: u32, most_bytes: usize) -> anyhow::Result<FetchedMail> {
        let Connection { imap, session } = self;
        let most_bytes = most_bytes.min(u32::MAX as usize);
        let fetching = async {
            let query = format!("(UID FLAGS INTERNALDATE BODY.PEEK[]<0.{most_bytes}>)");
            let answers: Vec<_> = session.uid_fetch(uid.to_string(), query).await?.try_collect().await?;
            let mail = answers.iter().filter(|answer| answer.uid == Some(uid)).find_map(|answer| {
                let raw = answer.body()?.to_vec();
                Some(FetchedMail {
                    is_cut: raw.len() >= most_bytes,
                    arrived_at: Time(answer.internal_date()?.timestamp_millis()),
                    is_seen: answer.flags().any(|flag| flag == Flag::Seen),
                    is_answered: answer.flags().any(|flag| flag == Flag::Answered),
                    raw,
                })
            });
            mail.context("it did not give the mail")
        };
        imap.in_time(fetching).await.with_context(|| format!("the mail with the UID {uid}"))
    }

    pub async fn mark_as_seen(&mut self, uid: u32) -> anyhow::Result<()> {
        let Connection { imap, session } = self;
        let marking = async {
            let answers = session.uid_store(uid.to_string(), "+FLAGS.SILENT (\\Seen)").await?;
            Ok(answers.try_for_each(async |_| Ok(())).await?)
        };
        imap.in_time(marking).await
    }
}
