//! `baton test`: finds scenario files, runs them and reports.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

use super::{
    desk_args::{DatabaseArgs, DeskArgs, throwaway_database},
    narration::{narrate, printable},
    serve::stop_signal,
};
use crate::{
    config::Settings,
    runtime::Archive,
    scenario::{Exported, Playback, Scenario, Stage, export},
    tools::Tools,
};

#[derive(clap::Args)]
#[group(id = "test")]
#[command(mut_arg("config", |config| config.help("The desk's TOML file, or its folder [default: baton.toml]")))]
pub struct Args {
    #[command(flatten)]
    desk: DeskArgs,
    /// Scenario files, or folders of them [default: the folder `scenarios` beside the desk's file]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show the conversation of a scenario that passes, too
    #[arg(long, short)]
    verbose: bool,
    /// Run nothing, but write this stored conversation as a scenario, with its personal details masked. PATH is then
    /// the file to write [default: a new one in `scenarios`]
    #[arg(long, value_name = "ID")]
    from: Option<String>,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub async fn run(Args { mut desk, mut paths, verbose, from, database }: Args) -> anyhow::Result<()> {
    desk.default_to_this_folder();
    ensure!(desk.config.is_some(), "there is no baton.toml here; give --config, or write one with `baton init`");
    let settings = desk.load_idle().await?;
    Tools::check_offline(&settings)?;
    if paths.is_empty() {
        paths.push(desk.source().resolve(Path::new("scenarios")));
    }
    if let Some(id) = from {
        ensure!(paths.len() == 1, "--from writes one file");
        return write_scenario(&Archive::open(&database.parse()?).await?, &id, &settings, &paths[0]).await;
    }
    let (mut scenarios, mut faults) = (Vec::new(), Vec::new());
    for path in &paths {
        let files = files(path).with_context(|| format!("cannot read scenarios from {}", path.display()))?;
        ensure!(!files.is_empty(), "there are no scenarios (*.toml) in {}", path.display());
        for file in files {
            match Scenario::read(&file, &settings) {
                Ok(scenario) => scenarios.push(scenario),
                Err(found) => faults.extend(found),
            }
        }
    }
    ensure!(faults.is_empty(), faults.join("\n"));

    let (_folder, database) = throwaway_database()?;
    let stage = Stage::open(settings, &database).await?;
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        outcome = play_all(&stage, &scenarios, verbose) => outcome,
        () = stop => Err(anyhow::anyhow!("interrupted")),
    };
    stage.close().await;
    outcome
}

/// `path` is the file, or else its folder. The file's name does not give the id away, since that may be an address.
async fn write_scenario(archive: &Archive, id: &str, settings: &Settings, path: &Path) -> anyhow::Result<()> {
    let record = archive.record(&id.into()).await?.with_context(|| format!("there is no conversation `{id}`"))?;
    archive.close().await;
    let Exported { toml, cut_short } = export(&record, settings)?;
    let is_the_file = path.extension().is_some_and(|extension| extension == "toml");
    let file =
        if is_the_file { path.to_owned() } else { path.join(format!("conversation-{:x}.toml", record.state.key.0)) };
    let write = || {
        fs::create_dir_all(file.with_file_name(""))?;
        fs::File::create_new(&file)?.write_all(toml.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    say!("Wrote {}. Read it before you share it: personal details in free text can be missed.", file.display())?;
    cut_short.map_or(Ok(()), |why| say!("It ends early. {why}"))
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() || entry.path().extension().is_some_and(|extension| extension == "toml") {
            found.extend(files(&entry.path())?);
        }
    }
    found.sort();
    Ok(found)
}

async fn play_all(stage: &Stage, scenarios: &[Scenario], verbose: bool) -> anyhow::Result<()> {
    let mut failed = 0;
    for scenario in scenarios {
        let outcome = stage.play(scenario).await.with_context(|| scenario.file.clone())?;
        failed += usize::from(!outcome.differences.is_empty());
        write!(io::stdout(), "{}", printable(&report(scenario, &outcome, verbose)))?;
    }
    writeln!(io::stdout(), "\n{} passed, {failed} failed", scenarios.len() - failed)?;
    if failed > 0 {
        bail!("not every scenario passed");
    }
    Ok(())
}

fn report(scenario: &Scenario, Playback { events, differences }: &Playback, verbose: bool) -> String {
    let verdict = if differences.is_empty() { "ok  " } else { "FAIL" };
    let mut lines = vec![format!("{verdict}  {}  {}", scenario.file, scenario.description).trim_end().to_owned()];
    if verbose || !differences.is_empty() {
        lines.push(String::new());
        lines.extend(events.iter().filter_map(narrate).map(|line| format!("    {}", line.replace('\n', "\n    "))));
        lines.push(String::new());
    }
    for difference in differences {
        lines.push(format!("  {}:{}: {}", scenario.file, scenario.line(difference.at), difference.what));
        lines.push(format!("    expected  {}\n    got       {}\n", difference.expected, difference.got));
    }
    lines.join("\n") + "\n"
}
