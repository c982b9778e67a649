//! The log, on standard error. A full disk, a closed pipe or a reader that has stopped costs only lines.

use std::io::{self, IsTerminal};

use clap::ValueEnum;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{EnvFilter, fmt::MakeWriter};

/// Further lines are dropped while this many wait to be written.
const MOST_WAITING_LINES: usize = 8_192;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// For a command, whose lines must keep their place among its output.
pub fn start_for_command(usual_filter: &str) {
    start(LogFormat::Text, usual_filter, io::stderr);
}

/// A thread of its own does the writing. Dropping the guard writes what is left.
pub fn start_for_server(format: LogFormat, usual_filter: &str) -> WorkerGuard {
    let queue = NonBlockingBuilder::default().lossy(true).buffered_lines_limit(MOST_WAITING_LINES).thread_name("log");
    let (writer, guard) = queue.finish(io::stderr());
    start(format, usual_filter, writer);
    // The usual hook would wait for standard error, and its message may quote a customer.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "a task panicked");
    }));
    guard
}

fn start(format: LogFormat, usual_filter: &str, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(usual_filter));
    // At `trace`, it logs all that it sends and reads, the password too.
    let filter = filter.add_directive("async_imap=off".parse().expect("a valid directive"));
    // Otherwise a failed write is reported with `eprintln!`, which panics when standard error is what failed.
    let logger = tracing_subscriber::fmt().log_internal_errors(false);
    let logger = logger.with_env_filter(filter).with_writer(writer).with_target(false);
    match format {
        LogFormat::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).with_span_list(false).init(),
    }
}
