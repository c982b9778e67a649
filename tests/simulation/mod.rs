//! A seeded simulation of the real engine and store. It is part of the library's tests, so that it can set the
//! clock and stop a process's workers dead.
//!
//! Two processes share one database. Every call to a model or a tool stays open until the seed answers it, and
//! between rounds the simulation waits until nothing moves, so the order of events is the seed's choice. Only the
//! steps within one round really race.
//!
//! `BATON_SIM_SEEDS=500` runs more seeds, and `BATON_SIM_SEED=7` runs one and prints its steps.

mod audit;
mod cluster;
mod commands;
mod edition;
mod model;
mod office;
mod outside;
mod world;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use self::world::World;

const USUAL_SEEDS: u64 = 18;
const ROUNDS: usize = 100;
/// A run mostly waits, for the disk or between retries.
const RUNS_AT_ONCE: usize = 6;

/// Text that no model and no customer may ever be shown.
const SECRET: &str = "SECRET";
/// Marks what a model says once its work is stale, and what it makes up. Neither may leave a trace.
const STALE: &str = "STALE";
const LIE: &str = "LIE";

/// How often each kind of thing happened.
type Tally = BTreeMap<String, usize>;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect("a whole number"))
}

fn run(seed: u64) -> (anyhow::Result<()>, Vec<String>, Tally) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut world = World::new(seed).await.unwrap();
        let outcome = world.run(ROUNDS).await;
        let (trace, tally) = world.end().await.unwrap();
        (outcome, trace, tally)
    })
}

#[test]
fn the_promises_hold_in_every_interleaving() {
    let only = setting("BATON_SIM_SEED");
    let seeds = only.map_or(0..setting("BATON_SIM_SEEDS").unwrap_or(USUAL_SEEDS), |seed| seed..seed + 1);
    let (next, failures, total) = (AtomicU64::new(seeds.start), Mutex::new(Vec::new()), Mutex::new(Tally::new()));
    let runner = || {
        while let Some(seed) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seeds.contains(seed)) {
            let panicked = |_| (Err(anyhow::anyhow!("it panicked")), Vec::new(), Tally::new());
            let (outcome, trace, tally) = std::panic::catch_unwind(|| run(seed)).unwrap_or_else(panicked);
            if only.is_some() || (outcome.is_err() && failures.lock().unwrap().is_empty()) {
                println!("The steps of seed {seed}:\n{}", trace.join("\n"));
            }
            failures.lock().unwrap().extend(outcome.err().map(|error| format!("BATON_SIM_SEED={seed}: {error:#}")));
            let mut total = total.lock().unwrap();
            tally.into_iter().for_each(|(kind, count)| *total.entry(kind).or_default() += count);
        }
    };
    std::thread::scope(|scope| (0..RUNS_AT_ONCE).for_each(|_| drop(scope.spawn(runner))));

    let (failures, total) = (failures.into_inner().unwrap(), total.into_inner().unwrap());
    println!("{total:#?}");
    assert!(failures.is_empty(), "{} of seeds {seeds:?} failed:\n{}", failures.len(), failures.join("\n"));
    if seeds.end - seeds.start >= USUAL_SEEDS {
        assert_reached(&total);
    }
}

/// A simulation that no longer gets anywhere would pass too.
fn assert_reached(total: &Tally) {
    let events = ["action.repeated", "action.settled", "approval.decided", "handoff.expired", "turn.resumed"];
    let others = ["escalated: deadline", "escalated: unknown_outcome", "lies", "crashes", "erasures"];
    let edits = ["escalated: owner_removed", "asked again", "vouchers", "reloads", "replays"];
    for kind in events.iter().chain(&others).chain(&edits) {
        assert!(total.contains_key(*kind), "no seed reached `{kind}`");
    }
}
