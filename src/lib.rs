//! Baton is used as a program. This library holds all of it, and offers only the entry point.

mod chatwoot;
mod cli;
mod config;
mod console;
mod desk;
mod domain;
mod embed;
mod eval;
mod expression;
mod http;
mod intake;
mod model;
mod net;
mod sample;
mod scenario;
mod service;
#[cfg(test)]
#[path = "../tests/simulation/mod.rs"]
mod simulation;
mod specialist;
mod store;
mod tickets;
mod tools;
mod triage;
mod worker;

pub use cli::run;

#[cfg(test)]
mod layers;
