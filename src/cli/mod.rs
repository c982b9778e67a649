//! The commands.

/// `println!`, but a reader that has seen enough, such as `head`, is no failure.
macro_rules! say {
    ($($format:tt)*) => {
        $crate::cli::output::unless_closed($crate::cli::output::print(&format!($($format)*)))
    };
}

mod backup;
mod chat;
mod check;
mod desk_args;
mod eval;
mod init;
mod keys;
mod narration;
mod output;
mod serve;
mod test;
mod tickets;
mod triage;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::{Parser, Subcommand, ValueEnum};
use tracing_subscriber::EnvFilter;

use self::desk_args::DeskArgs;

/// Triage, handoff and safe actions for help desks. With no command, it serves.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a desk over HTTP
    Serve(serve::Args),
    /// Write the sample desk as files to edit
    Init(init::Args),
    /// Validate a desk
    Check(check::Args),
    /// Talk to a desk in the terminal, and watch it work
    Chat(chat::Args),
    /// Run scenario files against a desk, with no real tool call
    Test(test::Args),
    /// Triage a file of tickets, and print a decision for each as JSON Lines
    Triage {
        #[command(flatten)]
        desk: DeskArgs,
        #[command(flatten)]
        args: triage::Args,
    },
    /// Measure triage on labelled tickets
    Eval {
        #[command(flatten)]
        desk: DeskArgs,
        #[command(flatten)]
        args: eval::Args,
    },
    /// Create, list and revoke API keys
    Keys(keys::Args),
    /// Copy a SQLite database, while it is in use if need be
    Backup(backup::Args),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

fn start_logging(format: LogFormat, usual_filter: &str) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(usual_filter));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_target(false);
    match format {
        LogFormat::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).with_span_list(false).init(),
    }
}

async fn dispatch(command: Command) -> anyhow::Result<()> {
    match &command {
        Command::Serve(args) => start_logging(args.log_format(), "warn,baton=info"),
        // These show what happens themselves.
        Command::Chat(_) | Command::Test(_) => start_logging(LogFormat::Text, "error,baton::embed=warn"),
        _ => start_logging(LogFormat::Text, "warn,baton=info"),
    }
    match command {
        Command::Serve(args) => serve::run(args).await,
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(args).await,
        Command::Chat(args) => chat::run(args).await,
        Command::Test(args) => test::run(args).await,
        Command::Triage { desk, args } => triage::run(args, desk.load_idle().await?).await,
        Command::Eval { desk, args } => eval::run(args, desk.load_idle().await?).await,
        Command::Keys(args) => keys::run(args).await,
        Command::Backup(args) => backup::run(args).await,
    }
}

/// Runs the `baton` command.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let runtime = tokio::runtime::Runtime::new().map_err(anyhow::Error::from);
    match runtime.and_then(|runtime| runtime.block_on(dispatch(cli.command.unwrap_or(Command::Serve(cli.serve))))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("baton: {error:#}");
            ExitCode::FAILURE
        }
    }
}
