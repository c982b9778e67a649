//! The commands.

mod backup;
mod check;
mod desk_args;
mod eval;
mod init;
mod keys;
mod serve;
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

fn start_logging(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,baton=info"));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_target(false);
    match format {
        LogFormat::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).with_span_list(false).init(),
    }
}

async fn dispatch(command: Command) -> anyhow::Result<()> {
    start_logging(if let Command::Serve(args) = &command { args.log_format() } else { LogFormat::Text });
    match command {
        Command::Serve(args) => serve::run(args).await,
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(args).await,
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
