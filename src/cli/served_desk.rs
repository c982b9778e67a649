//! Reads the desk that is served: at the start, and again at each reload.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::ensure;
use tokio::{sync::watch, task::block_in_place, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{check::warn_of_faulty_files, desk_args::DeskArgs};
use crate::{
    config::{Settings, Source},
    http,
    runtime::{Database, Desk, system_clock},
    sample::{self, Sample},
    service::{self, ReadDesk, Service},
};

const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct ServedDesk {
    args: DeskArgs,
    adjust: fn(&mut Settings),
    office_url: String,
    /// That of the latest reading, whether or not its desk was valid.
    source: watch::Sender<Arc<Source>>,
}

pub struct Started {
    pub service: Service,
    pub desk: Arc<ServedDesk>,
    /// The one whose back office the desk's tools call.
    pub sample: Option<Sample>,
}

impl ServedDesk {
    /// Also starts the sample back office, if the desk's tools call that.
    pub async fn start(
        args: DeskArgs,
        database: &Database,
        address: SocketAddr,
        adjust: fn(&mut Settings),
    ) -> anyhow::Result<Started> {
        let office = service::listen((Ipv4Addr::LOCALHOST, 0).into())?;
        let (office_url, source) = (format!("http://{}", office.local_addr()?), Arc::new(args.source()));
        let desk = Arc::new(ServedDesk { args, adjust, office_url, source: watch::Sender::new(source) });
        let (settings, sample) = desk.read().await?;
        let open_office = move |desk: &Arc<Desk>| {
            if sample.is_some() {
                tokio::spawn(http::serve(office, sample::office::router(desk.clone()), CancellationToken::new()));
            }
        };
        let reader = desk.clone();
        let read_again: ReadDesk = Box::new(move || Box::pin(reader.clone().read_again(sample.is_some())));
        let service = Service::start(settings, read_again, database, address, system_clock(), open_office).await?;
        Ok(Started { service, desk, sample })
    }

    async fn read(&self) -> anyhow::Result<(Settings, Option<Sample>)> {
        let source = Arc::new(self.args.source());
        self.source.send_replace(source.clone());
        let (mut settings, sample) = self.args.load(&source, &self.office_url).await?;
        for flaw in &settings.flaws {
            tracing::warn!("this will fail when it is reached: {flaw}");
        }
        warn_of_faulty_files(&settings);
        settings.calls_sample_office = sample.is_some();
        (self.adjust)(&mut settings);
        Ok((settings, sample))
    }

    async fn read_again(self: Arc<Self>, office_is_open: bool) -> anyhow::Result<Settings> {
        let (settings, sample) = self.read().await?;
        ensure!(office_is_open || sample.is_none(), "it calls the sample back office, which only a restart can open");
        Ok(settings)
    }

    /// Waits until a file has been saved, and then until the saving has paused.
    pub async fn until_edited(&self) {
        let has_changes = || block_in_place(|| self.source.borrow().take_changes());
        while !has_changes() {
            sleep(LOOK_EVERY).await;
        }
        sleep(LOOK_EVERY).await;
        while has_changes() {
            sleep(LOOK_EVERY).await;
        }
    }
}
