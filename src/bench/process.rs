//! What is measured on the binary from outside: starting, memory, disk and import.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use super::corpus::{self, LARGEST, SIZES};
use super::{cache, median, milliseconds, reader, target};
use crate::models::threads::in_parallel;

fn arguments(data: &Path, rest: &[&str]) -> Vec<String> {
    std::fs::write(
        cache("config.toml"),
        "[backup]\nkeep = 0\n[chat]\nbase_url = 'http://127.0.0.1:9/v1'\n[memory]\nengine = 'local'",
    )
    .unwrap();
    let paths = [
        target().join("release/tierce"),
        "--data-dir".into(),
        data.to_owned(),
        "--config".into(),
        cache("config.toml"),
    ];
    paths.iter().map(|path| path.display().to_string()).chain(rest.iter().map(|word| (*word).to_owned())).collect()
}

fn tierce(data: &Path, rest: &[&str]) -> Command {
    let arguments = arguments(data, rest);
    let mut command = Command::new(&arguments[0]);
    command.args(&arguments[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn time(mut command: Command) -> f64 {
    milliseconds(|| assert!(command.output().unwrap().status.success()))
}

fn first_frame(data: &Path) -> f64 {
    let pty = native_pty_system().openpty(PtySize { rows: 32, cols: 130, ..Default::default() }).unwrap();
    let command = CommandBuilder::from_argv(arguments(data, &[]).into_iter().map(Into::into).collect());
    let (mut screen, mut output, mut bytes) =
        (vt100::Parser::new(32, 130, 0), pty.master.try_clone_reader().unwrap(), [0; 4096]);
    let mut child = None;
    let time = milliseconds(|| {
        child = Some(pty.slave.spawn_command(command).unwrap());
        while !screen.screen().contents().contains("send") {
            let count = output.read(&mut bytes).unwrap();
            screen.process(&bytes[..count]);
        }
    });
    child.as_mut().map(|child| child.kill().and_then(|()| child.wait()).unwrap());
    time
}

#[test]
#[ignore = "a benchmark"]
fn start() {
    let folders = SIZES.map(corpus::data_folder);
    println!("\n--version: {:.1} ms", median((0..15).map(|_| time(tierce(&folders[0], &["--version"])))));
    for (size, data) in SIZES.into_iter().zip(&folders) {
        let now = corpus::now().to_string();
        let recall = median(
            corpus::questions().iter().take(15).map(|text| time(tierce(data, &["recall", text, "--now", &now]))),
        );
        println!(
            "at {size}: first frame {:.1} ms, start to first recall {recall:.0} ms",
            median((0..15).map(|_| first_frame(data)))
        );
    }
}

fn bytes_in(path: &Path) -> u64 {
    std::fs::read_dir(path).map_or_else(
        |_| path.metadata().unwrap().len(),
        |entries| entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
    )
}

#[test]
#[ignore = "a benchmark"]
fn footprint() {
    let data = corpus::data_folder(LARGEST);
    let mut child =
        tierce(&data, &["recall", "--batch", "--json", "--now", &corpus::now().to_string()]).spawn().unwrap();
    let (mut answers, mut most) = (BufReader::new(child.stdout.take().unwrap()).lines(), 0);
    for question in corpus::questions() {
        writeln!(child.stdin.as_ref().unwrap(), "{}", json!({"query": question})).unwrap();
        answers.next().unwrap().unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let private = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
        most = most.max(private.unwrap());
    }
    drop(child.stdin.take());
    child.wait().unwrap();
    let disk = bytes_in(&data);
    println!(
        "\nat {LARGEST}: {} MB private; {} MB on disk, {} bytes a message or memory",
        most / 1000,
        disk / 1_000_000,
        disk / (4 * LARGEST as u64)
    );
}

/// The usual size, and ten times that.
#[test]
#[ignore = "a benchmark"]
fn import() {
    for count in [1_000, 10_000] {
        let (folder, reader) = (tempfile::tempdir_in(cache("")).unwrap(), reader());
        let messages: Vec<_> = (0..count).map(|number| corpus::message(number).0).collect();
        let lines = messages.chunk_by(|a, b| a.session == b.session).rev().map(|chat| {
            let turns: Vec<_> = chat.iter().map(|said| json!({"role": said.role, "content": said.text})).collect();
            format!("{}\n", json!({"started": chat[0].at.to_string(), "messages": turns}))
        });
        let file = folder.path().join("sessions.jsonl");
        std::fs::write(&file, lines.collect::<String>()).unwrap();
        let floor =
            milliseconds(|| in_parallel(&messages, |said| reader.embedder.tokens(&said.text).map(drop)).unwrap());
        let whole = time(tierce(folder.path(), &["import", &file.display().to_string()]));
        println!(
            "\nimport of {count} messages: {whole:.0} ms; embedding them alone {floor:.0} ms; {:.2}×",
            whole / floor
        );
    }
}
