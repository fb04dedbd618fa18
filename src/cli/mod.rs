//! The command line. It holds no memory logic.

mod args;
mod ask;
mod doctor;
mod import;
mod lists;
mod memory;
mod output;
mod queries;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use directories::ProjectDirs;

use self::args::{Cli, Command};
use self::output::{Output, download_bar, warn};
use crate::assistant::Assistant;
use crate::settings::{Settings, UsageError};
use crate::{store, transfer, tui};

pub fn run() -> ExitCode {
    let mut cli = Cli::parse();
    cli.set = every_setting();
    let outcome = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(cli));
            // A download or a model still at work must not hold up leaving.
            runtime.shutdown_background();
            outcome
        });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::complain("error", &format!("{error:#}"));
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

/// Of a global option given on both sides of a subcommand, clap keeps one side only.
fn every_setting() -> Vec<String> {
    let words: Vec<String> =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).take_while(|word| word != "--").collect();
    words
        .windows(2)
        .filter_map(|pair| if pair[0] == "--set" { Some(pair[1].as_str()) } else { pair[1].strip_prefix("--set=") })
        .map(str::to_owned)
        .collect()
}

async fn dispatch(cli: Cli) -> Result<()> {
    let standard = |pick: fn(&ProjectDirs) -> PathBuf| {
        ProjectDirs::from("", "", "tierce")
            .as_ref()
            .map(pick)
            .context("there is no home folder; give --data-dir and --config")
    };
    let command = cli.command.unwrap_or(Command::Chat);
    if let Some(file) = cli.config.as_ref().filter(|_| !matches!(command, Command::Chat)) {
        ensure!(
            file.exists(),
            "the config file {} does not exist; create it (it may be empty) or leave out --config",
            file.display()
        );
    }
    let config = cli.config.map_or_else(|| standard(|folders| folders.config_dir().join("config.toml")), Ok)?;
    let folder =
        store::space_folder(&cli.data_dir.map_or_else(|| standard(|folders| folders.data_dir().to_owned()), Ok)?);
    let (settings, output) = (Settings::load(&config, &cli.set)?, Output { json: cli.json });
    let start = |folder, settings| Assistant::new(folder, Arc::new(settings), download_bar());
    match command {
        Command::Chat => tui::run(folder, config, settings).await,
        Command::Train { from, assets } => {
            tokio::task::spawn_blocking(move || crate::train::run(&assets, from, &download_bar())).await?
        }
        Command::Read => crate::train::show_labels(&*start(folder, settings).reader().await?),
        Command::Ask { text, remember } => ask::run(&start(folder, settings), text.join(" "), remember, output).await,
        Command::Import { paths } => import::run(&start(folder, settings), paths, output).await,
        Command::Export => {
            start(folder, settings)
                .memory
                .call(|memories| transfer::export(memories, std::io::BufWriter::new(std::io::stdout())))
                .await
        }
        Command::Sessions(command) => {
            start(folder, settings)
                .memory
                .call(move |memories| lists::sessions(memories.bank()?, &command, output))
                .await
        }
        Command::Search { query, limit } => queries::search(&start(folder, settings), query, limit, output).await,
        Command::Recall { query, budget, deep } => {
            queries::recall(&start(folder, settings), query, budget, deep, output).await
        }
        Command::Memory(command) => memory::run(&start(folder, settings), command, output).await,
        Command::Tune => memory::tune(&start(folder, settings), output).await,
        Command::Doctor { repair } => doctor::run(&start(folder, settings), repair, output).await,
    }
}

/// Loads the embedder for a command that can do without it, and tells whether it is there.
async fn try_reader(assistant: &Assistant) -> bool {
    assistant.reader().await.inspect_err(|error| warn(&format!("{error:#}"))).is_ok()
}
