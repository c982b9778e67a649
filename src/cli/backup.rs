use std::{fs, path::PathBuf};

use anyhow::{Context, bail};

use super::desk_args::DatabaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    database: DatabaseArgs,
    /// The file to write. To restore, serve it as the database
    file: PathBuf,
}

pub async fn run(Args { database, file }: Args) -> anyhow::Result<()> {
    if file.exists() {
        bail!("{} already exists", file.display());
    }
    if let Some(folder) = file.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        bail!("there is no folder {}", folder.display());
    }
    // A backup that was cut short must not look like a whole one.
    let partial = file.with_added_extension(format!("partial-{}", std::process::id()));
    let copied = async {
        database.parse()?.copy_to(&partial).await?;
        fs::OpenOptions::new().write(true).open(&partial)?.sync_all()?;
        anyhow::Ok(fs::rename(&partial, &file)?)
    };
    copied
        .await
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| format!("cannot back up to {}", file.display()))?;
    say!("Wrote {}.", file.display())?;
    Ok(())
}
