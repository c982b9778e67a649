//! These run the real binary on a real database. With `BATON_TEST_POSTGRES` set to a server's URL, each test gets
//! a database of its own there instead of a SQLite file.
#![allow(clippy::unwrap_used, clippy::panic)]

mod corrections;
mod crash;
mod harness;
mod mock;
mod once;
mod ownership;
mod packets;
mod patterns;
mod people;
mod replicas;
mod sample_desk;
mod waiting;
