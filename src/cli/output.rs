//! Writing to standard output.

use std::io::{self, Write};

use anyhow::{Context, Result};

/// A reader that has seen enough, such as `head`, is not a failure.
pub fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn print(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}
