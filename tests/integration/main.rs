//! These run the real binary on a real database. With `BATON_TEST_POSTGRES` set to a server's URL, each test gets
//! a database of its own there instead of a SQLite file.
#![allow(clippy::unwrap_used, clippy::panic)]

mod access;
mod articles;
mod chatwoot;
mod choosing;
mod commands;
mod consent;
mod console;
mod corrections;
mod crash;
mod desk_files;
mod edits;
mod growth;
mod harness;
mod import;
mod leaks;
mod limits;
mod mishaps;
mod mock;
mod model_apis;
mod once;
mod operations;
mod ownership;
mod packets;
mod patterns;
mod people;
#[allow(dead_code, reason = "the adapters' unit tests share this file, and use the rest")]
mod providers;
mod repairs;
mod replicas;
mod sample_desk;
mod sample_shop;
mod sign_in;
mod spec;
mod steps;
mod stored;
mod streams;
mod tool_consent;
mod truth;
mod understanding;
mod waiting;
mod webhooks;
