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
mod import;
mod init;
mod keys;
mod logging;
mod narration;
mod output;
mod replay;
mod serve;
mod served_desk;
mod test;
mod tickets;
mod triage;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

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
    /// Write a sample desk as files to edit
    Init(init::Args),
    /// Validate a desk
    Check(check::Args),
    /// Copy a help centre into a folder of articles, from its sitemap or from Zendesk
    Import(import::Args),
    /// Talk to a desk in the terminal, and watch it work
    Chat(chat::Args),
    /// Run scenario files against a desk, with no real tool call
    Test(test::Args),
    /// Run stored conversations through an edited desk, and report what would have gone otherwise
    Replay(replay::Args),
    /// Triage a file of tickets, and print a decision for each as JSON Lines
    Triage {
        #[command(flatten)]
        desk: DeskArgs,
        #[command(flatten)]
        args: triage::Args,
    },
    /// Measure triage on labelled tickets, or the help articles on questions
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

async fn dispatch(command: Command) -> anyhow::Result<()> {
    let mut _server_log = None;
    match &command {
        Command::Serve(args) => _server_log = Some(logging::start_for_server(args.log_format(), "warn,baton=info")),
        // These show what happens themselves.
        Command::Chat(_) | Command::Test(_) => logging::start_for_command("error,baton::embed=warn"),
        _ => logging::start_for_command("warn,baton=info"),
    }
    match command {
        Command::Serve(args) => serve::run(args).await,
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(args).await,
        Command::Import(args) => import::run(args).await,
        Command::Chat(args) => chat::run(args).await,
        Command::Test(args) => test::run(args).await,
        Command::Replay(args) => replay::run(args).await,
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
            let _the_status_says_it_too = writeln!(io::stderr(), "baton: {error:#}");
            ExitCode::FAILURE
        }
    }
}
