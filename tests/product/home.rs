//! A throwaway data folder and config file, and commands run on them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tierce");

pub struct Home {
    folder: tempfile::TempDir,
    pub variables: Vec<(&'static str, String)>,
}

impl Home {
    pub fn new(config: &str) -> Self {
        let home = Self { folder: tempfile::tempdir().unwrap(), variables: vec![("TZ", "UTC".into())] };
        std::fs::write(home.path("config.toml"), config).unwrap();
        home
    }

    pub fn with_server(url: &str, engine: &str) -> Self {
        Self::new(&format!("[chat]\nbase_url = '{url}'\nmodel = 'scripted'\n[memory]\nengine = '{engine}'"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn flags(&self) -> [PathBuf; 4] {
        ["--data-dir".into(), self.path("data"), "--config".into(), self.path("config.toml")]
    }

    /// The same settings and data in another folder.
    pub fn copy(&self) -> Self {
        let copy = Self::new("");
        for file in files_in(self.folder.path()) {
            let target = copy.folder.path().join(file.strip_prefix(self.folder.path()).unwrap());
            std::fs::create_dir_all(target.parent().unwrap()).unwrap();
            std::fs::copy(file, target).unwrap();
        }
        copy
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(self.flags()).args(args).envs(self.variables.clone()).current_dir(self.folder.path());
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str], input: &str) -> Output {
        let mut child =
            self.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        child.wait_with_output().unwrap()
    }

    pub fn json(&self, args: &[&str]) -> Vec<Value> {
        let output = self.run(&[args, &["--json"]].concat(), "");
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The exit status and standard error.
    pub fn failure(&self, args: &[&str]) -> (i32, String) {
        let output = self.run(args, "");
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    pub fn import(&self, said: &[&str]) -> Value {
        std::fs::write(self.path("sessions.jsonl"), session_file(said)).unwrap();
        self.json(&["import", "sessions.jsonl"]).remove(0)
    }

    pub fn recall(&self, query: &str) -> String {
        self.json(&["recall", query])[0]["current"].as_str().unwrap().to_owned()
    }

    pub fn id_of(&self, word: &str) -> String {
        self.json(&["memory", "list", word])[0]["id"].as_str().unwrap().to_owned()
    }

    pub fn session_of(&self, source_id: &str) -> String {
        let sessions = self.json(&["sessions", "list"]);
        sessions.iter().find(|session| session["source_id"] == source_id).unwrap()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn is_healthy(&self) {
        let findings = self.json(&["doctor"]);
        let is_fine = |finding: &Value| {
            finding["status"] == "ok" || ["provider", "vectors"].map(Value::from).contains(&finding["check"])
        };
        assert!(findings.iter().all(is_fine), "{findings:?}");
    }

    /// The files of the data folder with these bytes in any case, or with the stem that an index would hold.
    pub fn files_with(&self, word: &str) -> Vec<String> {
        let stem = &word.as_bytes()[..(word.len() - 2).max(5)];
        let holds = |bytes: Vec<u8>| bytes.windows(stem.len()).any(|window| window.eq_ignore_ascii_case(stem));
        let files = files_in(&self.path("data")).into_iter().filter(|file| std::fs::read(file).is_ok_and(holds));
        files.map(|file| file.display().to_string()).collect()
    }

    pub fn memories(&self) -> Vec<String> {
        self.json(&["memory", "list"]).iter().map(|memory| memory["text"].as_str().unwrap().to_owned()).collect()
    }
}

/// One session a day, each of one message.
pub fn session_file(said: &[&str]) -> String {
    let session = |(text, day): (&&str, u8)| json!({"id": format!("s{day}"), "started": format!("2024-05-{day:02}T09:00:00"), "messages": [{"id": format!("m{day}"), "role": "user", "content": text}]});
    said.iter().zip(1..).map(|pair| format!("{}\n", session(pair))).collect()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}
