//! `baton chat`. It uses only the HTTP API, whether the desk is in this process or not.

mod client;
mod session;

use std::net::Ipv4Addr;

use anyhow::anyhow;
use url::Url;

use self::{client::Client, session::Session};
use super::{
    desk_args::{DeskArgs, throwaway_database},
    serve,
    served_desk::{ServedDesk, Started},
};
use crate::{
    config::{Settings, WebUrl},
    runtime::Database,
};

#[derive(clap::Args)]
#[group(id = "chat")]
#[command(mut_arg("config", |config| config.help(
    "The desk's TOML file, or its folder [default: baton.toml if there is one here, and else the sample desk]"
)))]
pub struct Args {
    #[command(flatten)]
    desk: DeskArgs,
    /// The customer to write as; "" for nobody [default: cus_1 on the sample back office, and else nobody]
    #[arg(long, value_name = "ID")]
    customer: Option<String>,
    /// Keep the conversations here, in a database that no server is using [default: a throwaway one]
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    database: Option<String>,
    /// Talk to the server at this URL instead. An agent's key is read from BATON_KEY
    #[arg(long, value_name = "URL")]
    url: Option<String>,
}

pub async fn run(Args { mut desk, customer, database, url }: Args) -> anyhow::Result<()> {
    if let Some(url) = url {
        return talk(&WebUrl::try_from(url).map_err(|fault| anyhow!("--url: {fault}"))?.0, customer).await;
    }
    desk.default_to_this_folder();
    let (_folder, throwaway) = throwaway_database()?;
    let database = database.map_or(Ok(throwaway), |url| Database::parse(&url))?;
    let Started { service, sample, .. } =
        ServedDesk::start(desk, &database, (Ipv4Addr::LOCALHOST, 0).into(), Settings::prepare_for_trying_out).await?;
    if let Some(sample) = sample {
        say!("{} Try: {}", sample.introduction(), sample.suggestion())?;
    }
    let customer = customer.or_else(|| sample?.customer().map(str::to_owned));
    let outcome = talk(&format!("http://{}", service.address).parse()?, customer).await;
    service.stop().await;
    outcome
}

async fn talk(url: &Url, customer: Option<String>) -> anyhow::Result<()> {
    let stop = serve::stop_signal()?;
    tokio::select! {
        outcome = Session::new(Client::new(url)?, customer).run() => outcome,
        () = stop => Ok(()),
    }
}
