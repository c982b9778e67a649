use std::{
    io::{self, IsTerminal, Write},
    net::{SocketAddr, ToSocketAddrs},
    sync::Arc,
};

use anyhow::{Context, bail, ensure};

use super::{
    desk_args::{DatabaseArgs, DeskArgs},
    logging::LogFormat,
    served_desk::{ServedDesk, Started},
};
use crate::{http::Controls, sample::Sample};

#[derive(clap::Args)]
#[group(id = "serve")]
pub struct Args {
    #[command(flatten)]
    desk: DeskArgs,
    /// The address to listen on. Anything but loopback needs a key
    #[arg(long, env = "BATON_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    database: DatabaseArgs,
    /// Reload the desk whenever one of its files is saved
    #[arg(long)]
    watch: bool,
    /// [default: text on a terminal, and else json]
    #[arg(long, env = "BATON_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

impl Args {
    pub(super) fn log_format(&self) -> LogFormat {
        self.log_format.unwrap_or(if io::stderr().is_terminal() { LogFormat::Text } else { LogFormat::Json })
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let resolved = args.listen.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    let address =
        resolved.with_context(|| format!("--listen needs an address such as 127.0.0.1:8080, not `{}`", args.listen))?;
    // Each conversation in flight holds two sockets, and the usual allowance is 1,024.
    let _best_effort = rlimit::increase_nofile_limit(1 << 16);
    ensure!(!args.watch || args.desk.config.is_some(), "--watch needs a desk's files; give --config");
    let (reload_on_hangup, database) = (reload_on_hangup()?, args.database.parse()?);
    let Started { mut service, desk, sample } = ServedDesk::start(args.desk, &database, address, |_| {}).await?;
    reload_on_hangup(service.controls.clone());
    if args.watch {
        tokio::spawn(reload_on_save(desk, service.controls.clone()));
    }
    let stop = stop_signal()?;
    let _nobody_reads =
        io::stdout().write_all(welcome(service.address, sample, service.desk.keys().any().await?).as_bytes());
    tokio::select! {
        () = stop => {}
        () = service.stopped_listening() => bail!("the listener has failed; unfinished turns will resume"),
    }
    tracing::info!("stopping: finishing the turns under way");
    tokio::select! {
        () = service.stop() => {}
        () = stop_signal()? => tracing::warn!("stopped at once; unfinished turns will resume"),
    }
    Ok(())
}

async fn reload_on_save(desk: Arc<ServedDesk>, controls: Controls) {
    loop {
        desk.until_edited().await;
        let _the_log_says_how_it_ended = controls.reload().await;
    }
}

/// From this call on, SIGHUP no longer ends the process. The function that it gives starts acting on the signal.
#[cfg(unix)]
fn reload_on_hangup() -> io::Result<impl FnOnce(Controls)> {
    let mut hangups = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    Ok(move |controls: Controls| {
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                let _the_log_says_how_it_ended = controls.reload().await;
            }
        });
    })
}

#[cfg(not(unix))]
fn reload_on_hangup() -> io::Result<impl FnOnce(Controls)> {
    Ok(drop)
}

fn welcome(address: SocketAddr, sample: Option<Sample>, has_keys: bool) -> String {
    let url = if address.ip().is_unspecified() {
        format!("http://127.0.0.1:{}", address.port())
    } else {
        format!("http://{address}")
    };
    let desk = sample.map(|sample| format!("\n{}", sample.introduction())).unwrap_or_default();
    let text = sample.map_or("Hello, I need help", Sample::suggestion);
    let customer = sample.unwrap_or_default().customer();
    let customer = customer.map(|id| format!("\"customer\": {{\"id\": \"{id}\"}}, ")).unwrap_or_default();
    let key = if has_keys { " -H \"authorization: Bearer $KEY\"" } else { "" };
    let demo = sample.map(|_| format!("  Widget   {url}/demo\n")).unwrap_or_default();
    format!(
        "Baton is listening on http://{address}{desk}\n\n  Console  {url}/\n{demo}  API      {url}/docs\n\n  \
         curl {url}/v1/conversations/demo/messages{key} -H 'content-type: application/json' \\\n    \
         -d '{{{customer}\"text\": \"{text}\"}}'\n\n"
    )
}

#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
