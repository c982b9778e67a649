use std::{fs, path::PathBuf};

use anyhow::{Context, bail};
use include_dir::{Dir, File};

use crate::sample::Sample;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Which sample
    #[arg(long, value_enum, default_value_t)]
    sample: Sample,
}

fn files(folder: &'static Dir<'static>) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

pub fn run(Args { folder, sample }: &Args) -> anyhow::Result<()> {
    let desk = sample.desk();
    if let Some(taken) = files(desk).iter().map(|file| folder.join(file.path())).find(|path| path.exists()) {
        bail!("{} already exists, so nothing was written; name another folder", taken.display());
    }
    fs::create_dir_all(folder)
        .and_then(|()| desk.extract(folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    let config = folder.join("baton.toml");
    let config = config.strip_prefix(".").unwrap_or(&config).display();
    say!("Wrote the sample desk. Edit {config}, and then:\n")?;
    for command in ["check", "chat", "test", "serve"] {
        say!("  baton {command} --config {config}")?;
    }
    Ok(())
}
