//! Baton is used as a program. This library holds all of it, and offers only the entry point.

mod articles;
mod channels;
mod cli;
mod config;
mod console;
mod domain;
mod embed;
mod engine;
mod eval;
mod expression;
mod html;
mod http;
mod import;
mod intake;
mod interpreter;
mod knowledge;
mod model;
mod net;
mod replay;
mod runtime;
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
mod understanding;

pub use cli::run;

#[cfg(test)]
mod layers;
