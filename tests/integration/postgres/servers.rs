//! A PostgreSQL and a PgBouncer that belong to one test. Their programs must be on the `PATH`.

use std::{
    fs::Permissions,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    process::{Command, Stdio},
};

use tempfile::TempDir;
use tokio::{net::TcpStream, process::Child};

use crate::harness::eventually;

/// The id of the user `nobody`, and of its group.
const NOBODY: u32 = 65_534;

/// A folder and a free port for a server.
struct Home {
    folder: TempDir,
    port: u16,
}

impl Home {
    fn new() -> Home {
        let folder = TempDir::new().unwrap();
        std::fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        // Below the ports that the system hands out, so that no other test's connection takes it during a restart.
        let mut ports = std::iter::repeat_with(|| rand::random_range(20_000..30_000));
        Home { folder, port: ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap() }
    }

    /// Both servers refuse to run as root.
    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).stdin(Stdio::null()).stdout(Stdio::null());
        if self.folder.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    async fn run(&self, program: &str, arguments: &[&str]) {
        let status = tokio::process::Command::from(self.command(program, arguments)).status().await;
        assert!(status.unwrap_or_else(|error| panic!("cannot run {program}: {error}")).success(), "{program} failed");
    }
}

pub struct OwnPostgres(Home);

impl OwnPostgres {
    pub async fn create() -> OwnPostgres {
        let server = OwnPostgres(Home::new());
        server.0.run("initdb", &["-D", "data", "-U", "baton", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]).await;
        server.start().await;
        server
    }

    pub fn url(&self) -> String {
        format!("postgres://baton@127.0.0.1:{}/postgres", self.0.port)
    }

    pub async fn start(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k '' -F", self.0.port);
        self.0.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &options]).await;
    }

    pub async fn stop(&self, mode: &str) {
        self.0.run("pg_ctl", &["stop", "-D", "data", "-m", mode]).await;
    }
}

impl Drop for OwnPostgres {
    fn drop(&mut self) {
        let _it_may_be_stopped = self.0.command("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]).status();
    }
}

pub struct PgBouncer {
    /// That of the database, through it.
    pub url: String,
    _process: Child,
    _home: Home,
}

impl PgBouncer {
    /// It has its default settings, but for `settings`.
    pub async fn in_front_of(database: &str, settings: &str) -> PgBouncer {
        let (home, mut url) = (Home::new(), url::Url::parse(database).unwrap());
        let (host, port, user) = (url.host_str().unwrap(), url.port().unwrap_or(5432), url.username());
        let password = url.password().map(|password| format!("password={password}")).unwrap_or_default();
        let file = format!(
            "[databases]\n* = host={host} port={port} user={user} {password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\nauth_type = any\n{settings}\n",
            home.port
        );
        std::fs::write(home.folder.path().join("pgbouncer.ini"), file).unwrap();
        let mut command = tokio::process::Command::from(home.command("pgbouncer", &["--quiet", "pgbouncer.ini"]));
        let process =
            command.kill_on_drop(true).spawn().unwrap_or_else(|error| panic!("cannot run pgbouncer: {error}"));
        eventually("PgBouncer", async || TcpStream::connect(("127.0.0.1", home.port)).await.is_ok()).await;
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(home.port)).unwrap();
        PgBouncer { url: url.into(), _process: process, _home: home }
    }
}
