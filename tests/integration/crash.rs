//! Kills or reloads the real binary at random moments under load, and then audits the desk against the raw requests
//! that the back office received. `BATON_CRASH_KILLS`, `_RELOADS`, `_CONVERSATIONS` and `_REPLICAS` size the run.

mod outside;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, future::join_all, stream};
use jiff::Timestamp;
use rand::seq::IteratorRandom;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{sync::watch, time::sleep};

use self::outside::{Outside, Seen};
use crate::{
    harness::{Baton, Client, Site, postgres, within},
    mock::desk_with,
};

const CLIENTS: usize = 24;

fn size(name: &str, default: usize) -> usize {
    std::env::var(format!("BATON_CRASH_{name}")).map_or(default, |value| value.parse().expect("a whole number"))
}

/// Every conversation asks for both writes, and every two conversations ask for the same refund.
fn tasks(number: usize) -> [String; 2] {
    let mut tasks = [format!("refund INV-{}", number / 2), format!("send_letter L-{number}")];
    tasks.rotate_left(number / 2 % 2);
    tasks
}

struct Fleet {
    site: Site,
    outside: Arc<Outside>,
    /// By the number of each process's start.
    serving: Mutex<BTreeMap<usize, Client>>,
    starts: Mutex<Vec<Timestamp>>,
}

fn desk() -> String {
    desk_with("limits.case_tokens = 1_000_000_000").replace("MOCK", "${OUTSIDE}")
}

impl Fleet {
    async fn launch() -> (Fleet, Vec<(usize, Baton)>) {
        let replicas = size("REPLICAS", if postgres().is_some() { 3 } else { 1 });
        assert!(replicas == 1 || postgres().is_some(), "replicas need BATON_TEST_POSTGRES");
        let (site, outside) = (Site::new().await, Outside::start().await);
        site.write("baton.toml", &desk());
        let fleet = Fleet { site, outside, serving: Mutex::default(), starts: Mutex::default() };
        let mut running = Vec::new();
        for _ in 0..replicas {
            running.push(fleet.start().await);
        }
        (fleet, running)
    }

    /// Begins at least this many conversations, and more while it is `wanted`. Gives the number of retries.
    async fn load(&self, begun: &watch::Sender<usize>, least: usize, wanted: &AtomicBool) -> usize {
        let client = async |_| {
            let mut retries = 0;
            while wanted.load(Ordering::Relaxed) || *begun.borrow() < least {
                let mut number = 0;
                begun.send_modify(|begun| (number, *begun) = (*begun, *begun + 1));
                // Nobody comes back for the second answer, so only Baton itself can resume that turn.
                retries += within("an acknowledgement", self.deliver(number, 0, 2)).await;
                retries += within("an acknowledgement", self.deliver(number, 1, 0)).await;
            }
            retries
        };
        join_all((0..CLIENTS).map(client)).await.into_iter().sum()
    }

    async fn start(&self) -> (usize, Baton) {
        let life = {
            let mut starts = self.starts.lock().unwrap();
            starts.push(Timestamp::now());
            starts.len()
        };
        let mut command = self.site.command(&["serve", "--listen", "127.0.0.1:0", "--config", "baton.toml"]);
        command.env("OUTSIDE", format!("{}/{life}", self.outside.url));
        let baton = self.site.serve_with(command).await;
        self.serving.lock().unwrap().insert(life, baton.client.clone());
        (life, baton)
    }

    /// Tells whether the back office was working on a write of that process's.
    async fn kill(&self, (life, mut baton): (usize, Baton)) -> bool {
        self.serving.lock().unwrap().remove(&life);
        let mid_write = {
            let seen = self.outside.seen.lock().unwrap();
            baton.process.start_kill().unwrap();
            seen.writes.iter().any(|write| write.life == life && !write.answered)
        };
        assert_eq!(baton.process.wait().await.unwrap().code(), None, "it stopped by itself: {}", self.site.log());
        mid_write
    }

    /// Sends the same message to any replica until one acknowledges it. Gives the number of retries.
    async fn deliver(&self, number: usize, index: usize, wait: u32) -> usize {
        let text = format!("About my invoice, ticket {number}: {}", tasks(number)[index]);
        let body = json!({"id": format!("m{index}"), "text": text, "customer": {"id": "cus_1"}});
        let path = format!("/v1/conversations/c{number}/messages?wait={wait}");
        let mut retries = 0;
        loop {
            let replica = self.serving.lock().unwrap().values().choose(&mut rand::rng()).cloned();
            if let Some(replica) = replica {
                match replica.request(Method::POST, &path).json(&body).send().await.map(|got| got.status().as_u16()) {
                    Ok(200 | 202) => return retries,
                    Ok(429 | 503) | Err(_) => retries += 1,
                    Ok(status) => panic!("{path} gave {status}"),
                }
            }
            sleep(Duration::from_millis(25)).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_it_under_load_loses_nothing_and_repeats_no_write() {
    let (kills, least) = (size("KILLS", 6), size("CONVERSATIONS", 120));
    let (fleet, mut running) = Fleet::launch().await;
    let replicas = running.len();
    let (begun, killing) = (watch::Sender::new(0), AtomicBool::new(true));
    // Kills keep pace with the load, and not with the clock, so a slow machine gets the same test.
    let killer = async {
        let mut mid_write = 0;
        for _ in 0..kills {
            let due = *begun.borrow() + rand::random_range(1..=1 + 2 * least / kills);
            begun.subscribe().wait_for(|begun| *begun >= due).await.unwrap();
            sleep(Duration::from_micros(rand::random_range(0..100_000))).await;
            mid_write += usize::from(fleet.kill(running.swap_remove(rand::random_range(0..replicas))).await);
            running.push(fleet.start().await);
        }
        killing.store(false, Ordering::Relaxed);
        mid_write
    };
    let (retries, mid_write) = tokio::join!(fleet.load(&begun, least, &killing), killer);

    let conversations = *begun.borrow();
    let (logs, actions) = logs_and_ledger(&running[0].1, conversations).await;
    let seen = fleet.outside.seen.lock().unwrap();
    println!("{kills} kills, {mid_write} of them during a write; {replicas} replica(s); {conversations} conversations");
    println!("{} messages acknowledged, after {retries} retries", 2 * conversations);
    audit_answers(&logs, &seen);
    audit_writes(&actions, &seen);
    audit_model_calls(&logs, &seen);
    report_resumptions(&logs, &fleet.starts.lock().unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn reloading_it_under_load_drops_no_request_no_stream_and_no_work() {
    let (reloads, least) = (size("RELOADS", 12), size("CONVERSATIONS", 120));
    let (fleet, running) = Fleet::launch().await;
    let mut stream = running[0].1.stream("/v1/events/stream", None).await;
    let (begun, reloading) = (watch::Sender::new(0), AtomicBool::new(true));
    let reloader = async {
        for number in 0..reloads {
            let due = *begun.borrow() + least / reloads;
            begun.subscribe().wait_for(|begun| *begun >= due).await.unwrap();
            fleet.site.write("baton.toml", &format!("# Edit {number}\n{}", desk()));
            running[number % running.len()].1.post("/v1/desk/reload", json!({})).await.ok();
        }
        reloading.store(false, Ordering::Relaxed);
    };
    let (retries, ()) = tokio::join!(fleet.load(&begun, least, &reloading), reloader);

    let conversations = *begun.borrow();
    let (logs, actions) = logs_and_ledger(&running[0].1, conversations).await;
    let mut unstreamed: BTreeSet<_> = logs.iter().flatten().map(|event| event["id"].to_string()).collect();
    while !unstreamed.is_empty() {
        let (_, event) = within("an event", stream.next()).await.expect("the stream ended");
        assert!(unstreamed.remove(&event["id"].to_string()), "{event} came twice");
    }
    let turns = || logs.iter().flat_map(|log| of_type(log, "turn.ended"));
    let spanning = turns().filter(|turn| turn["basis"]["desk_versions"][1].is_string()).count();
    println!("{reloads} reloads; {conversations} conversations; {spanning} turns went on through one");
    assert!(spanning > 0, "no reload came during a turn");
    assert_eq!((retries, logs.iter().flat_map(|log| of_type(log, "conversation.escalated")).count()), (0, 0));
    let seen = fleet.outside.seen.lock().unwrap();
    audit_answers(&logs, &seen);
    audit_writes(&actions, &seen);
}

/// Once all work has ended.
async fn logs_and_ledger(baton: &Baton, conversations: usize) -> (Vec<Vec<Value>>, Vec<Value>) {
    within("the last turns", async {
        for unfinished in ["/v1/conversations?status=working", "/v1/actions?state=started"] {
            while !baton.list(unfinished).await.is_empty() {
                sleep(Duration::from_millis(200)).await;
            }
        }
    })
    .await;
    let logs = stream::iter(0..conversations).map(async |number| baton.its(&format!("c{number}"), "events").await);
    (logs.buffered(8).collect().await, baton.list("/v1/actions").await)
}

fn of_type<'a>(log: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    log.iter().filter(move |event| event["type"] == kind).map(|event| &event["data"])
}

fn audit_answers(logs: &[Vec<Value>], seen: &Seen) {
    let done: BTreeSet<_> = seen.writes.iter().map(|write| &write.task).collect();
    let mut with_people = BTreeMap::<&str, usize>::new();
    for (number, log) in logs.iter().enumerate() {
        let stored = of_type(log, "message.created").filter(|message| message["role"] == "customer");
        assert_eq!(stored.map(|message| &message["id"]).collect::<Vec<_>>(), ["m0", "m1"], "c{number}");
        if of_type(log, "owner.changed").last().unwrap()["owner"]["kind"] == "human" {
            assert_eq!(of_type(log, "status.changed").last().unwrap()["status"], "waiting_for_owner", "c{number}");
            let reason = &of_type(log, "conversation.escalated").next().unwrap()["reason"];
            *with_people.entry(reason.as_str().unwrap()).or_default() += 1;
            continue;
        }
        let answered = of_type(log, "turn.ended").filter(|turn| turn["reply_ids"] != json!([]));
        let answered: Vec<_> = answered.flat_map(|turn| turn["message_ids"].as_array().unwrap()).collect();
        assert_eq!(answered, ["m0", "m1"], "c{number} has neither its answers nor a person");
        assert!(tasks(number).iter().all(|task| done.contains(task)), "c{number} was answered without its writes");
    }
    let answered = logs.len() - with_people.values().sum::<usize>();
    println!("{answered} conversations answered; with a person: {with_people:?}");
    assert!(answered > 0, "Baton gave every conversation away");
}

fn audit_writes(actions: &[Value], seen: &Seen) {
    let ledger: BTreeMap<_, _> = actions.iter().map(|action| (action["id"].as_str().unwrap(), action)).collect();
    let mut keys_by_task = BTreeMap::<&str, Vec<&str>>::new();
    for write in &seen.writes {
        assert!(ledger.contains_key(write.key.as_str()), "{} was sent without a recorded intent", write.task);
        keys_by_task.entry(&write.task).or_default().push(&write.key);
    }
    for (task, keys) in &keys_by_task {
        let honours_keys = task.starts_with("refund");
        let effects = if honours_keys { BTreeSet::from_iter(keys).len() } else { keys.len() };
        assert_eq!(effects, 1, "{task} was done more than once: {keys:?}");
    }
    let answer_was_lost = |key: &str, task: &str| ledger[key]["state"] == "unknown" || keys_by_task[task].len() > 1;
    let first_tries: BTreeMap<_, _> = seen.writes.iter().rev().map(|write| (&write.key, write)).collect();
    let cut_short = first_tries.values().filter(|write| answer_was_lost(&write.key, &write.task));
    let lives: BTreeSet<_> = cut_short.map(|write| write.life).collect();
    println!("{} processes had sent a write whose answer they never stored", lives.len());
    let received: BTreeSet<_> = seen.writes.iter().map(|write| write.key.as_str()).collect();
    for tool in ["refund", "send_letter"] {
        let in_state =
            |state| ledger.iter().filter(move |(_, action)| action["tool"] == tool && action["state"] == state);
        assert!(in_state("succeeded").all(|(id, _)| received.contains(id)), "the ledger has a {tool} that never was");
        println!(
            "{tool}: {} raw requests, {} effects, {} unknown, of which {} had arrived",
            seen.writes.iter().filter(|write| write.task.starts_with(tool)).count(),
            keys_by_task.keys().filter(|task| task.starts_with(tool)).count(),
            in_state("unknown").count(),
            in_state("unknown").filter(|(id, _)| received.contains(*id)).count(),
        );
    }
}

fn audit_model_calls(logs: &[Vec<Value>], seen: &Seen) {
    let calls = logs.iter().flat_map(|log| of_type(log, "model.called"));
    let stored: BTreeSet<_> = calls.map(|data| data["call"]["usage"]["input_tokens"].as_u64().unwrap()).collect();
    let (mut latest, mut cut_off, mut unstored) = (BTreeMap::new(), 0, 0);
    for (number, call) in (1..).zip(&seen.model_calls) {
        match latest.insert(call.prompt, (number, call.answered)) {
            Some((earlier, _)) if stored.contains(&earlier) => panic!("model call {earlier} was stored, yet repeated"),
            Some((_, true)) => unstored += 1,
            Some((_, false)) => cut_off += 1,
            None => {}
        }
    }
    assert!(stored.len() > 1, "the log must tell the answers apart");
    let total = seen.model_calls.len();
    println!("{total} model calls; repeated: {cut_off} cut off, {unstored} answered but not yet stored, none stored");
}

fn report_resumptions(logs: &[Vec<Value>], starts: &[Timestamp]) {
    let time = |event: &Value| event["created_at"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let (mut resumed, mut after_start, mut standstill) = (0, 0, 0);
    for log in logs {
        let steps: Vec<_> = log.iter().filter(|event| event["type"] != "message.created").collect();
        for pair in steps.windows(2).filter(|pair| pair[1]["type"] == "turn.resumed") {
            let since = |earlier: Timestamp| time(pair[1]).duration_since(earlier).as_millis();
            resumed += 1;
            after_start = after_start.max(since(*starts.iter().rfind(|start| since(**start) >= 0).unwrap()));
            standstill = standstill.max(since(time(pair[0])));
        }
    }
    println!("{resumed} turns resumed, at most {standstill} ms after their last step");
    if postgres().is_none() {
        println!("at most {after_start} ms from a start to resumed work");
    }
}
