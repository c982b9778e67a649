//! Baton is used as a program. This library exists for its binary and its tests.
#![allow(dead_code, unused_imports)]

mod config;
mod domain;
mod embed;
mod eval;
mod intake;
mod model;
mod net;
mod sample;
mod tools;
mod triage;
