//! The command line. It holds no memory logic.

mod args;
mod ask;
mod config;
mod doctor;
mod eval;
mod explain;
mod import;
mod keeping;
mod lists;
mod memory;
mod output;
mod queries;
mod sessions;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser};
use directories::ProjectDirs;

use self::args::{Cli, Command};
use self::output::{Output, download_bar, warn};
use crate::assistant::Assistant;
use crate::memory::Purge;
use crate::settings::{Settings, UsageError};
use crate::{mcp, store, transfer, tui};

/// The `tierce` command.
pub fn run() -> ExitCode {
    crate::platform::prepare_process();
    // SAFETY: no other thread runs yet. Without the variable, candle counts the cores anew for every matrix product.
    unsafe { std::env::set_var("RAYON_NUM_THREADS", candle_core::utils::get_num_threads().to_string()) };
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
    let command = match cli.command.unwrap_or(Command::Chat { incognito: false }) {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tierce", &mut script);
            return Ok(std::io::stdout().write_all(&script)?);
        }
        Command::Man { folder: None } => {
            return Ok(clap_mangen::Man::new(Cli::command()).render(&mut std::io::stdout())?);
        }
        Command::Man { folder: Some(folder) } => {
            let written =
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
            return written.with_context(|| format!("cannot write to {}", folder.display()));
        }
        command => command,
    };
    if let Some(file) =
        cli.config.as_ref().filter(|_| !matches!(command, Command::Chat { .. } | Command::Config { .. }))
    {
        ensure!(
            file.exists(),
            "the config file {} does not exist; create it (it may be empty) or leave out --config",
            file.display()
        );
    }
    let config = cli.config.map_or_else(|| standard(|folders| folders.config_dir().join("config.toml")), Ok)?;
    let data = cli.data_dir.map_or_else(|| standard(|folders| folders.data_dir().to_owned()), Ok)?;
    let (folder, settings, output) =
        (store::space_folder(&data, &cli.space), Settings::load(&config, &cli.set)?, Output { json: cli.json });
    let start = || Assistant::new(folder.clone(), Arc::new(settings.clone()), download_bar());
    match command {
        Command::Chat { incognito } => {
            tui::run(tui::Launch { folder, config, space: cli.space, incognito, is_demo: false }, settings).await
        }
        Command::Demo => {
            let folder = import::demo(&settings).await?;
            let launch = tui::Launch {
                folder: folder.path().to_owned(),
                config,
                space: "demo".to_owned(),
                incognito: false,
                is_demo: true,
            };
            tui::run(launch, settings).await
        }
        Command::Train { from, assets } => {
            tokio::task::spawn_blocking(move || crate::train::run(&assets, from, &download_bar())).await?
        }
        Command::Read => crate::train::show_labels(&*start().reader().await?),
        Command::Ask { text, remember, resume } => ask::run(&start(), text.join(" "), remember, resume, output).await,
        Command::Import { paths, dry_run } => import::run(&start(), paths, dry_run, output).await,
        Command::Reindex => import::reindex(&start(), output).await,
        Command::Export { format } => {
            start()
                .memory
                .call(move |memories| transfer::export(memories, format, std::io::BufWriter::new(std::io::stdout())))
                .await
        }
        Command::Sessions(command) => sessions::run(&start(), command, output).await,
        Command::Search { query, limit } => queries::search(&start(), query, limit, output).await,
        Command::Recall { query, budget, deep, tracing } => {
            queries::recall(&start(), query, budget, deep, tracing, output).await
        }
        Command::Memory(command) => memory::run(&start(), command, output).await,
        Command::Tune => memory::tune(&start(), output).await,
        Command::Mcp { read_only } => mcp::serve(start(), read_only).await,
        Command::Models => config::models(&start(), output).await,
        Command::Config { keys: true } => config::keys(&settings, output),
        Command::Config { keys: false } => config::show(&settings, &config, &folder, output),
        Command::Backup { file, list } => keeping::back_up(&start(), file, list, output).await,
        Command::Restore { file } => keeping::restore(&start(), file, output).await,
        Command::Purge { bin: true, .. } => {
            keeping::purge(&start(), Purge::Bin, "all that is in the bin", output).await
        }
        Command::Purge { .. } => {
            keeping::purge(&start(), Purge::Everything, &format!("everything in the space `{}`", cli.space), output)
                .await
        }
        Command::Eval(args) => eval::run(&start(), args, &config, &cli.set, output).await,
        Command::Doctor { repair } => doctor::run(&start(), repair, output).await,
        Command::Completions { .. } | Command::Man { .. } => Ok(()),
    }
}

/// Loads the models for a command that can do without them, and tells whether the embedder is there.
async fn try_reader(assistant: &Assistant) -> bool {
    assistant.load_models().await.inspect_err(|error| warn(&format!("{error:#}"))).ok();
    assistant.reader().await.is_ok()
}

/// The bin and the automatic backups are seen to in passing, and never make a command fail.
async fn tidy(assistant: &Assistant) {
    assistant.tidy().await.inspect_err(|error| warn(&format!("no backup was made: {error:#}"))).ok();
}
