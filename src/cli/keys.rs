use anyhow::{Context, bail};
use clap::Subcommand;

use super::desk_args::DatabaseArgs;
use crate::{
    domain::KeyRole,
    runtime::{Keys, system_clock},
};

#[derive(clap::Args)]
#[command(mut_arg("database", |database| database.global(true)))]
pub struct Args {
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Make a key and print it, once. From then on every call needs a key
    Create {
        #[arg(long, required_unless_present = "specialist")]
        role: Option<KeyRole>,
        /// Who or what it is for; recorded as the author of what it does [default: the role]
        #[arg(long)]
        name: Option<String>,
        /// The external specialist that it is for
        #[arg(long, required_if_eq("role", "specialist"))]
        specialist: Option<String>,
        /// Do nothing if there is a key already
        #[arg(long)]
        if_none: bool,
    },
    /// List the keys, without their secrets
    List,
    /// Make a key, and the tokens minted with it, stop working
    Revoke {
        /// Its id, or its name if no other key has that
        key: String,
    },
}

pub async fn run(Args { database, action }: Args) -> anyhow::Result<()> {
    let keys = database.open_keys(!matches!(action, Action::Create { .. })).await?;
    let outcome = act(&keys, action).await;
    keys.close().await;
    outcome
}

async fn act(keys: &Keys, action: Action) -> anyhow::Result<()> {
    let now = system_clock()();
    match action {
        Action::Create { if_none: true, .. } if keys.any().await? => eprintln!("There is a key already."),
        Action::Create { role, name, specialist, .. } => {
            let role = role.unwrap_or(KeyRole::Specialist);
            if specialist.is_some() && role != KeyRole::Specialist {
                bail!("--specialist goes with --role specialist");
            }
            let name = name.or(specialist.clone()).unwrap_or_else(|| <&str>::from(role).to_owned());
            let (key, secret) = keys.create(name, role, specialist, now).await?;
            eprintln!(
                "Made {} ({}, {}). Only its hash is stored, so copy it now:",
                key.id,
                key.name,
                <&str>::from(role)
            );
            say!("{secret}")?;
        }
        Action::List => {
            for key in keys.all().await? {
                let role =
                    key.specialist.map_or(<&str>::from(key.role).to_owned(), |name| format!("specialist:{name}"));
                let state = key.revoked_at.map_or("active".to_owned(), |at| format!("revoked {at}"));
                say!("{}  {role:<24}  {:<20}  created {}  {state}", key.id, key.name, key.created_at)?;
            }
        }
        Action::Revoke { key: wanted } => {
            let mut matching = keys.all().await?;
            matching.retain(|key| *key.id == *wanted || (key.name == wanted && key.revoked_at.is_none()));
            let key = matching.pop().context("there is no key with that id or name; see `baton keys list`")?;
            if !matching.is_empty() {
                bail!("several keys have that name; give the id from `baton keys list`");
            }
            keys.revoke(&key, now).await?;
            say!("Revoked {}.", key.id)?;
        }
    }
    Ok(())
}
