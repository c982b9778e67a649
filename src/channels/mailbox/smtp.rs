//! Hands a mail to the SMTP server.

use std::time::Duration;

use anyhow::Context;
use lettre::{
    Message,
    transport::smtp::{
        authentication::{Credentials, Mechanism},
        client::{AsyncSmtpConnection, TlsParameters},
        extension::ClientId,
    },
};
use tokio::time::timeout;

use super::login::{Login, Secret};
use crate::{
    channels::channel::DeliveryError,
    config::{MailServer, MailboxSettings},
    domain::{clip, one_line},
};

const MOST_ERROR_BYTES: usize = 300;
const PATIENCE_WITH_QUIT: Duration = Duration::from_secs(1);

pub struct Smtp {
    server: MailServer,
    tls: TlsParameters,
    own_name: ClientId,
    login: Login,
    timeout: Duration,
}

impl Smtp {
    pub fn new(settings: &MailboxSettings, login: Login) -> anyhow::Result<Smtp> {
        Ok(Smtp {
            server: settings.smtp.clone(),
            tls: TlsParameters::new(settings.smtp.host.clone()).context("mailbox.smtp")?,
            own_name: ClientId::Domain(settings.address.email.domain().to_owned()),
            login,
            timeout: settings.timeout.0,
        })
    }

    pub async fn connect(&self) -> anyhow::Result<AsyncSmtpConnection> {
        timeout(self.timeout, self.sign_in()).await.context("it did not answer in time")?
    }

    async fn sign_in(&self) -> anyhow::Result<AsyncSmtpConnection> {
        let MailServer { host, port, starttls } = &self.server;
        let secret = self.login.secret().await?;
        let tls_at_once = (!starttls).then(|| self.tls.clone());
        let mut connection =
            AsyncSmtpConnection::connect_tokio1((host.as_str(), *port), None, &self.own_name, tls_at_once, None)
                .await?;
        if *starttls {
            connection.starttls(self.tls.clone(), &self.own_name).await?;
        }
        let mechanisms: &[Mechanism] = match secret {
            Secret::Password(_) => &[Mechanism::Plain, Mechanism::Login],
            Secret::Token(_) => &[Mechanism::Xoauth2],
        };
        let credentials = Credentials::new(self.login.username.clone(), secret.expose().to_owned());
        match connection.auth(mechanisms, &credentials).await {
            Ok(_) => Ok(connection),
            Err(error) => Err(self.login.refused(&secret, error).await),
        }
    }

    /// Each mail has a connection of its own. One that was never made, unlike an old one that breaks, leaves no doubt.
    pub async fn send(&self, mail: &Message) -> Result<(), DeliveryError> {
        // The error is logged, and the server's answer often repeats the customer's address.
        let describe = |error: String| {
            let recipients = mail.envelope().to().iter();
            let error = recipients.fold(error, |error, address| error.replace(&address.to_string(), "the recipient"));
            clip(&one_line(&error), MOST_ERROR_BYTES)
        };
        let connected = self.connect().await;
        let mut connection = connected.map_err(|error| DeliveryError::NotTaken(describe(error.to_string())))?;
        match timeout(self.timeout, connection.send(mail.envelope(), &mail.formatted())).await {
            Ok(Ok(_)) => {
                let _the_mail_is_taken_either_way = timeout(PATIENCE_WITH_QUIT, connection.quit()).await;
                Ok(())
            }
            Ok(Err(error)) if error.is_transient() => Err(DeliveryError::NotTaken(describe(error.to_string()))),
            Ok(Err(error)) if error.is_permanent() || error.is_client() => {
                Err(DeliveryError::Refused(describe(error.to_string())))
            }
            Ok(Err(error)) => Err(DeliveryError::Unknown(describe(error.to_string()))),
            Err(_) => Err(DeliveryError::Unknown("it did not answer in time".to_owned())),
        }
    }
}
