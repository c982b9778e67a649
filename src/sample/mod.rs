//! The sample desk: ordinary configuration, and a small back office for its tools to call.

mod books;
pub mod office;
#[cfg(test)]
mod tests;

use include_dir::{Dir, include_dir};

pub static DESK: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src/sample/desk");

/// The desk's tool URLs start with this variable's value: where the back office listens.
pub const OFFICE_VARIABLE: &str = "SAMPLE_OFFICE_URL";
