//! The processes, their database and their clock.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use futures_util::future::try_join_all;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::edition::Edition;
use crate::{
    config::{self, Settings, Source},
    domain::Time,
    replay::{Report, replay},
    runtime::{Archive, Database, Desk, Outlets, Workers},
};

const DAWN: i64 = 1_800_000_000_000;

pub struct Process {
    pub life: usize,
    pub desk: Arc<Desk>,
    workers: Workers,
}

impl Process {
    async fn kill(self) -> anyhow::Result<()> {
        drop(self.workers);
        self.desk.store().retire(&self.desk.node).await?;
        self.desk.store().close().await;
        Ok(())
    }
}

pub struct Cluster {
    pub processes: Vec<Process>,
    lives: usize,
    now: Arc<AtomicI64>,
    outside: String,
    folder: TempDir,
    database: Database,
    /// A PostgreSQL server, and the name of this run's database there.
    postgres: Option<(String, String)>,
}

async fn administer(server: &str, statement: String) -> anyhow::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut PgConnection::connect(server).await?).await?;
    Ok(())
}

impl Cluster {
    /// Two servers on one SQLite file are no way to run Baton, but the same fence has to hold there.
    pub async fn start(outside: String, processes: usize) -> anyhow::Result<Cluster> {
        let folder = TempDir::new()?;
        std::fs::write(folder.path().join("baton.toml"), Edition::first().desk())?;
        let server = std::env::var("BATON_TEST_POSTGRES").ok().filter(|url| !url.is_empty());
        let postgres = server.map(|server| (server, format!("baton_{:016x}", rand::random::<u64>())));
        let url = match &postgres {
            Some((server, name)) => {
                administer(server, format!("CREATE DATABASE {name}")).await?;
                let mut url = url::Url::parse(server)?;
                url.set_path(name);
                url.into()
            }
            None => format!("sqlite://{}", folder.path().join("baton.db").display()),
        };
        let (database, now) = (Database::parse(&url)?, Arc::new(AtomicI64::new(DAWN)));
        let mut cluster = Cluster { processes: Vec::new(), lives: 0, now, outside, folder, database, postgres };
        for _ in 0..processes {
            cluster.add_process().await?;
        }
        Ok(cluster)
    }

    pub fn desk(&self) -> &Arc<Desk> {
        &self.processes[0].desk
    }

    fn settings(&self, life: usize) -> anyhow::Result<Settings> {
        let outside = format!("{}/{life}", self.outside);
        Ok(config::load(&Source::file(self.folder.path().join("baton.toml")), &|_| Some(outside.clone()))?)
    }

    /// Runs all that is stored through the desk as it is now.
    pub async fn replay(&self) -> anyhow::Result<Report> {
        replay(self.settings(0)?, Archive::open(&self.database).await?, Time(0), Time(i64::MAX)).await
    }

    async fn add_process(&mut self) -> anyhow::Result<()> {
        self.lives += 1;
        let (settings, now) = (self.settings(self.lives)?, self.now.clone());
        let clock = Arc::new(move || Time(now.load(Ordering::Relaxed)));
        let (desk, claimed) = Desk::open(settings, &self.database, clock, Outlets::default()).await?;
        let workers = Workers::start(desk.clone(), claimed).await?;
        self.processes.push(Process { life: self.lives, desk, workers });
        self.keep_alive(Duration::ZERO).await
    }

    /// Leases move when the seed says so, and not because the clock jumped between two real heartbeats.
    async fn keep_alive(&self, through: Duration) -> anyhow::Result<()> {
        for Process { desk, .. } in &self.processes {
            desk.store().heartbeat(&desk.node, desk.now() + through + Duration::from_secs(8)).await?;
        }
        Ok(())
    }

    /// More than a conversation's commits can run ahead of the clock in a round.
    pub fn tick(&self) {
        self.now.fetch_add(50, Ordering::Relaxed);
    }

    /// Fires the timers that the store says are due, without waiting for the workers' next look.
    pub async fn pass(&self, time: Duration) -> anyhow::Result<()> {
        self.keep_alive(time).await?;
        self.now.fetch_add(i64::try_from(time.as_millis())?, Ordering::Relaxed);
        let desk = self.desk();
        for id in desk.store().due(desk.now(), 100).await? {
            desk.fire_timers(&id).await?;
        }
        Ok(())
    }

    /// Its workers stop wherever they are, its lease runs out, and another process starts.
    pub async fn crash(&mut self, index: usize) -> anyhow::Result<()> {
        self.processes.remove(index).kill().await?;
        self.add_process().await
    }

    /// Every process stops wherever it is, and starts again on the edited desk. Gives the moment between.
    pub async fn edit(&mut self, edition: &Edition) -> anyhow::Result<Time> {
        let count = self.processes.len();
        try_join_all(self.processes.drain(..).map(Process::kill)).await?;
        std::fs::write(self.folder.path().join("baton.toml"), edition.desk())?;
        self.tick();
        for _ in 0..count {
            self.add_process().await?;
        }
        Ok(self.desk().now())
    }

    /// Each process takes the edited desk in the middle of its work. Gives the moment from which it is served.
    pub async fn reload(&self, edition: &Edition) -> anyhow::Result<Time> {
        std::fs::write(self.folder.path().join("baton.toml"), edition.desk())?;
        self.tick();
        for Process { life, desk, .. } in &self.processes {
            desk.reload(self.settings(*life)?, Outlets::default()).await?;
        }
        Ok(self.desk().now())
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        try_join_all(self.processes.into_iter().map(Process::kill)).await?;
        let Some((server, name)) = self.postgres else { return Ok(()) };
        administer(&server, format!("DROP DATABASE {name} WITH (FORCE)")).await
    }
}
