//! Writing to standard output, and to the file of a report.

use std::{
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};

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

/// `--html` overwrites only a page, so that a slip of the hand costs no file of tickets and no database.
pub fn spare_other_files(html: Option<&Path>) -> Result<()> {
    let Some(path) = html.filter(|path| path.is_file()) else { return Ok(()) };
    let is_page = path.extension().is_some_and(|extension| extension == "html" || extension == "htm");
    ensure!(is_page, "--html would overwrite {}, which is not a page", path.display());
    Ok(())
}
