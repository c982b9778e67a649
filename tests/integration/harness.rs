//! Starts `baton` and talks to it.

use std::{
    path::PathBuf,
    process::{Output, Stdio},
    sync::Arc,
    time::Duration,
};

use reqwest::{Method, RequestBuilder, Response, header::HeaderMap};
use serde_json::{Value, json};
use sqlx::{
    AssertSqlSafe, Connection, Decode, PgConnection, Postgres, Sqlite, SqliteConnection, Type,
    sqlite::SqliteConnectOptions,
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// For what no stream announces.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    within(what, async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
}

/// All tests share it, since fitting the sample desk afresh would take most of their time.
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

/// `BATON_TEST_BINARY` names another build to test, such as a release.
fn binary() -> PathBuf {
    let given = std::env::var_os("BATON_TEST_BINARY").map(|path| std::path::absolute(path).unwrap());
    given.unwrap_or_else(|| env!("CARGO_BIN_EXE_baton").into())
}

pub fn postgres() -> Option<String> {
    std::env::var("BATON_TEST_POSTGRES").ok().filter(|url| !url.is_empty())
}

#[expect(deprecated, reason = "it is the provider that the binary is built with")]
pub fn http_client() -> reqwest::Client {
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// A folder and a database, which outlive the servers that are started on them.
#[derive(Clone)]
pub struct Site {
    folder: Arc<TempDir>,
    pub database: String,
}

impl Site {
    pub async fn new() -> Site {
        let mut site = Site::on_sqlite();
        if let Some(server) = postgres() {
            let name = format!("baton_{:016x}", rand::random::<u64>());
            let mut connection = PgConnection::connect(&server).await.unwrap();
            sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
            let mut url = url::Url::parse(&server).unwrap();
            url.set_path(&name);
            site.database = url.into();
        }
        site
    }

    pub fn on_sqlite() -> Site {
        Site { folder: Arc::new(TempDir::new().unwrap()), database: "sqlite://baton.db".to_owned() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// A folder with the sample desk's files.
    pub async fn with_sample_files() -> Site {
        let site = Site::new().await;
        assert!(site.run(&["init", "."]).await.ok);
        site
    }

    /// Replaces the first `old` in a file, and gives the file as it was.
    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) -> String {
        let content = std::fs::read_to_string(self.path(name)).unwrap();
        assert!(content.contains(old), "no {old:?} in {name}");
        self.write(name, &content.replacen(old, new, 1));
        content
    }

    /// The report of `baton replay` on the folder's desk.
    pub async fn replay(&self, flags: &[&str]) -> Value {
        let ran = self.run(&[&["replay", "--json"], flags].concat()).await;
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr))
    }

    /// Replaying all that is stored must find nothing.
    pub async fn assert_replays_alike(&self) {
        let report = self.replay(&[]).await;
        assert_eq!((&report["changed"], &report["incomplete"]), (&json!([]), &json!([])), "{report:#}");
        assert_ne!(report["conversations"], 0);
    }

    /// The encoder cannot be fetched, so triage runs on word features and no test needs a network.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(arguments).current_dir(self.folder.path()).env_clear().kill_on_drop(true).stdin(Stdio::null());
        command.env("BATON_DATABASE", &self.database).env("BATON_CACHE_DIR", CACHE).env("HF_ENDPOINT", "unreachable:");
        command.envs(std::env::vars().filter(|(name, _)| name == "PATH"));
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        let Output { status, stdout, stderr } = within("the command", self.command(arguments).output()).await.unwrap();
        Ran {
            ok: status.success(),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }

    pub async fn key(&self, arguments: &[&str]) -> String {
        let ran = self.run(&[&["keys", "create"], arguments].concat()).await;
        assert!(ran.ok, "{}", ran.stderr);
        ran.stdout.trim().to_owned()
    }

    /// Serves `baton.toml` if the folder has one, and else the sample desk.
    pub async fn serve(&self) -> Baton {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        if self.path("baton.toml").exists() {
            command.args(["--config", "baton.toml"]);
        }
        self.serve_with(command).await
    }

    /// What Baton says when it will not serve this desk on this database.
    pub async fn refusal_to_serve(&self, config: &str) -> String {
        self.write("baton.toml", config);
        let ran = self.run(&["serve", "--listen", "127.0.0.1:0", "--config", "baton.toml"]).await;
        assert!(!ran.ok);
        ran.stderr
    }

    pub async fn serve_with(&self, command: Command) -> Baton {
        let log = std::fs::OpenOptions::new().create(true).append(true).open(self.path("log")).unwrap();
        self.serve_logging_to(command, log.into()).await
    }

    pub async fn serve_logging_to(&self, mut command: Command, log: Stdio) -> Baton {
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let first_line =
            within("the server", BufReader::new(process.stdout.take().unwrap()).lines().next_line()).await.unwrap();
        let first_line = first_line.unwrap_or_else(|| panic!("the server did not start: {}", self.log()));
        let url = first_line.rsplit(' ').next().unwrap().to_owned();
        Baton { client: Client { http: http_client(), url, key: None }, site: self.clone(), process }
    }

    pub async fn connect_to_sqlite(&self) -> SqliteConnection {
        SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(self.path("baton.db"))).await.unwrap()
    }

    pub async fn connect_to_postgres(&self) -> PgConnection {
        PgConnection::connect(&self.database).await.unwrap()
    }

    pub fn is_on_sqlite(&self) -> bool {
        self.database.starts_with("sqlite:")
    }

    /// Changes the database behind Baton's back.
    pub async fn execute(&self, statement: &str) {
        let statement = sqlx::raw_sql(AssertSqlSafe(statement));
        if self.is_on_sqlite() {
            statement.execute(&mut self.connect_to_sqlite().await).await.unwrap();
        } else {
            statement.execute(&mut self.connect_to_postgres().await).await.unwrap();
        }
    }

    /// Replaces a part of the one conversation's stored JSON.
    pub async fn edit_state(&self, old: &str, new: &str) {
        let mut state: String = self.value("SELECT state FROM conversations").await;
        let codes = ('\u{1}'..='\u{8}').flat_map(|first| ('!'..='~').map(move |second| format!("{first}{second}")));
        for (code, phrase) in codes.zip(include_str!("../../src/store/abbreviations.txt").lines()) {
            state = state.replace(&code, phrase);
        }
        assert!(state.contains(old), "no {old} in {state}");
        let edited = state.replace(old, new).replace('\'', "''");
        self.execute(&format!("UPDATE conversations SET state = '{edited}'")).await;
    }

    /// Makes up a part of the desk's history.
    pub async fn add_to_statistic(&self, name: &str, amount: u32, hours_ago: u64) {
        let hour = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3_600 - hours_ago) * 3_600_000;
        self.execute(&format!("INSERT INTO tallies VALUES ({hour}, '{name}', 'made up', {amount})")).await;
    }

    pub async fn number(&self, query: &'static str) -> i64 {
        self.value(query).await
    }

    async fn value<T>(&self, query: &'static str) -> T
    where
        T: Send + Unpin + Type<Sqlite> + Type<Postgres> + for<'r> Decode<'r, Sqlite> + for<'r> Decode<'r, Postgres>,
    {
        if self.is_on_sqlite() {
            sqlx::query_scalar(query).fetch_one(&mut self.connect_to_sqlite().await).await.unwrap()
        } else {
            sqlx::query_scalar(query).fetch_one(&mut self.connect_to_postgres().await).await.unwrap()
        }
    }

    /// Whether the text is anywhere in the SQLite file or its write-ahead log.
    pub fn on_disk(&self, text: &str) -> bool {
        let mut files = ["baton.db", "baton.db-wal"].iter().filter_map(|name| std::fs::read(self.path(name)).ok());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }
}

pub struct Ran {
    pub ok: bool,
    pub stdout: String,
    pub stderr: String,
}

/// A running server. It is killed when dropped.
pub struct Baton {
    pub client: Client,
    pub site: Site,
    pub process: Child,
}

impl Baton {
    pub async fn sample() -> Baton {
        Site::new().await.serve().await
    }

    pub async fn start(config: &str) -> Baton {
        let site = Site::new().await;
        site.write("baton.toml", config);
        site.serve().await
    }

    /// `kill -9`, and a new start on the same database.
    pub async fn crash_and_restart(mut self) -> Baton {
        self.process.kill().await.unwrap();
        self.site.serve().await
    }

    pub async fn stop(mut self) -> Site {
        self.signal("TERM").await;
        within("the exit", self.process.wait()).await.unwrap();
        self.site
    }

    /// Stops, and serves another desk on the same database.
    pub async fn edit(self, config: &str) -> Baton {
        let site = self.stop().await;
        site.write("baton.toml", config);
        site.serve().await
    }

    pub async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }
}

impl std::ops::Deref for Baton {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    key: Option<String>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string, if it is not JSON.
    pub body: Value,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Answer {
        let response = within("an answer", request.send()).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = within("a body", response.text()).await.unwrap();
        Answer { status, headers, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.body["code"].as_str()), (status, Some(code)), "{}", self.body);
        self.body
    }
}

impl Client {
    pub fn with_key(&self, key: &str) -> Client {
        Client { key: Some(key.to_owned()), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.key.iter().fold(self.http.request(method, format!("{}{path}", self.url)), RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    /// Every page of a list.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let page = Answer::to(self.request(Method::GET, path).query(&[("cursor", &cursor)])).await.ok();
            items.extend(page["items"].as_array().unwrap().clone());
            let Some(next) = page["next_cursor"].as_str() else { return items };
            cursor = Some(next.to_owned());
        }
    }

    /// One of a conversation's lists: `messages`, `events`, `handoffs` or `return-packets`.
    pub async fn its(&self, id: &str, list: &str) -> Vec<Value> {
        self.list(&format!("/v1/conversations/{id}/{list}")).await
    }

    /// Posts to one of a conversation's routes.
    pub async fn act(&self, id: &str, route: &str, body: Value) -> Answer {
        self.post(&format!("/v1/conversations/{id}/{route}"), body).await
    }

    pub async fn conversation(&self, id: &str) -> Value {
        self.get(&format!("/v1/conversations/{id}")).await.ok()
    }

    pub async fn owner(&self, id: &str) -> Value {
        self.get(&format!("/v1/conversations/{id}/owner")).await.ok()["owner"]["name"].take()
    }

    /// Writes as `cus_1`, waits for the turn to end, and gives its replies as one text.
    pub async fn say(&self, id: &str, text: &str) -> String {
        self.replies_to(id, json!({"text": text, "customer": {"id": "cus_1"}})).await
    }

    /// As `say`, with no word of who is writing.
    pub async fn say_as_visitor(&self, id: &str, text: &str) -> String {
        self.replies_to(id, json!({"text": text})).await
    }

    async fn replies_to(&self, id: &str, message: Value) -> String {
        let answer = self.act(id, "messages?wait=60", message).await;
        assert_eq!(answer.status, 200, "{}", answer.body);
        column(answer.body["replies"].as_array().unwrap(), "text").join("\n")
    }

    /// Writes as `cus_1`, and does not wait.
    pub async fn send(&self, id: &str, text: &str) {
        self.act(id, "messages?wait=0", json!({"text": text, "customer": {"id": "cus_1"}})).await.ok();
    }

    pub async fn note(&self, id: &str, text: &str) {
        self.act(id, "messages", json!({"role": "note", "text": text})).await.ok();
    }

    pub async fn stream(&self, path: &str, last_event_id: Option<&str>) -> Stream {
        let request = last_event_id
            .iter()
            .fold(self.request(Method::GET, path), |request, id| request.header("last-event-id", *id));
        let response = within("a stream", request.send()).await.unwrap();
        assert_eq!(response.status(), 200);
        Stream { response, buffer: Vec::new() }
    }

    /// Follows the conversation until it is `ready`.
    pub async fn when(&self, id: &str, ready: impl Fn(&Value) -> bool) -> Value {
        let mut stream = self.stream(&format!("/v1/conversations/{id}/events/stream"), None).await;
        let follow = async {
            loop {
                let conversation = self.conversation(id).await;
                if ready(&conversation) {
                    return conversation;
                }
                stream.response.chunk().await.unwrap().expect("the stream ended");
            }
        };
        within("the conversation to change", follow).await
    }

    /// Waits until Baton has nothing more to do in the conversation.
    pub async fn settled(&self, id: &str) -> Value {
        self.when(id, |conversation| conversation["status"] != "working").await
    }

    /// Waits for the conversation's first event of a type, and gives its data.
    pub async fn event(&self, id: &str, kind: &str) -> Value {
        let mut stream = self.stream(&format!("/v1/conversations/{id}/events/stream"), None).await;
        stream.until(kind).await.pop().unwrap().1["data"].take()
    }

    pub async fn approve_oldest(&self) -> Answer {
        let id = column(&self.list("/v1/approvals").await, "id").remove(0);
        self.post(&format!("/v1/approvals/{id}/approve"), json!({})).await
    }

    pub async fn metric(&self, series: &str) -> f64 {
        let text = self.get("/metrics").await.ok();
        let value = text.as_str().unwrap().lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
    }

    /// What Baton and its bots have said to the customer.
    pub async fn replies(&self, id: &str) -> Vec<String> {
        let mut messages = self.its(id, "messages").await;
        messages.retain(|message| message["role"] == "assistant");
        column(&messages, "text")
    }
}

#[track_caller]
pub fn has(reply: String, words: &str) {
    assert!(reply.contains(words), "no {words:?} in {reply:?}");
}

/// One text field of each record.
pub fn column(records: &[Value], field: &str) -> Vec<String> {
    records
        .iter()
        .map(|record| record[field].as_str().unwrap_or_else(|| panic!("no {field} in {record}")).to_owned())
        .collect()
}

pub struct Stream {
    response: Response,
    buffer: Vec<u8>,
}

impl Stream {
    /// The next SSE id and event; `None` once the stream ends.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        loop {
            while let Some(end) = self.buffer.windows(2).position(|pair| pair == b"\n\n") {
                let frame = String::from_utf8(self.buffer.drain(..end + 2).collect()).unwrap();
                let field = |name: &str| frame.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
                if let (Some(id), Some(data)) = (field("id:"), field("data:")) {
                    return Some((id.to_owned(), serde_json::from_str(data).unwrap()));
                }
            }
            self.buffer.extend(self.response.chunk().await.ok()??);
        }
    }

    /// The events up to and including the next one of a type.
    pub async fn until(&mut self, kind: &str) -> Vec<(String, Value)> {
        let mut seen: Vec<(String, Value)> = Vec::new();
        within(kind, async {
            while seen.last().is_none_or(|(_, event)| event["type"] != kind) {
                seen.push(self.next().await.expect("the stream ended"));
            }
        })
        .await;
        seen
    }
}
