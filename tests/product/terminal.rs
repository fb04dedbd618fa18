//! The interface in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::home::{BINARY, Home};
use crate::server::{Reply, Server};

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    screen: Arc<Mutex<vt100::Parser>>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    fn open(home: &Home) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 32, cols: 130, ..Default::default() }).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.args(home.flags());
        home.variables.iter().for_each(|(name, value)| command.env(name, value));
        let (screen, mut output) =
            (Arc::new(Mutex::new(vt100::Parser::new(32, 130, 0))), pty.master.try_clone_reader().unwrap());
        let (parser, mut bytes) = (screen.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                parser.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self {
            child: pty.slave.spawn_command(command).unwrap(),
            keys: pty.master.take_writer().unwrap(),
            screen,
            _master: pty.master,
        }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let started = Instant::now();
        while !holds(self.screen.lock().unwrap().screen()) {
            assert!(
                started.elapsed() < Duration::from_secs(180),
                "never saw {what}:\n{}",
                self.screen.lock().unwrap().screen().contents()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        self
    }

    fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    fn says(&mut self, message: &str, reply: &str) -> &mut Self {
        self.sees("enter send").press(message).press("\r").sees(reply).sees("enter send")
    }

    fn leaves_cleanly(&mut self) {
        self.until("the terminal restored", |screen| {
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        });
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
    }
}

#[test]
fn what_is_accepted_today_is_shown_and_sent_tomorrow() {
    let server = Server::saying("How lovely.");
    let home = Home::with_server(&server.url, "local");
    let mut first = Terminal::open(&home);
    first.sees("Profile").sees("Tiers").says("My dog is called Biscuit", "How lovely.");
    first.press("/end\r").sees("Session review").sees("KEEP").sees("[x] + fact").press("\r").sees("Saved 1 change");
    first.press("/quit\r").leaves_cleanly();

    let mut second = Terminal::open(&home);
    second.says("What is my dog's name?", "How lovely.").sees("fact   My dog is called Biscuit");
    let sent = &server.requests()[1].body["messages"];
    assert!(sent[1]["content"].as_str().unwrap().contains(&home.recall("What is my dog's name?")), "{sent}");
    assert_eq!(sent[0], server.requests()[0].body["messages"][0]);
    second.press("/quit\r").sees("SKIP").press("\r").leaves_cleanly();
}

#[test]
fn a_rejected_memory_is_not_kept() {
    let server = Server::saying("Noted.");
    let home = Home::with_server(&server.url, "local");
    let mut terminal = Terminal::open(&home);
    terminal.says("I live in Tartu. I am allergic to sesame.", "Noted.").press("/quit\r").sees("Session review");
    terminal.press(" ").sees("[ ] + fact").press("\r").leaves_cleanly();
    assert_eq!(home.memories(), ["I am allergic to sesame"]);
}

#[test]
fn the_browser_edits_forgets_and_undoes() {
    let home = Home::with_server(&Server::saying("").url, "local");
    home.json(&["memory", "add", "I play the oboe"]);
    let mut terminal = Terminal::open(&home);
    terminal.sees("enter send").press("/memory\r").sees("1 memory, newest first").press("e badly\r").sees("Saved.");
    terminal.press("d").sees("Nothing is remembered").press("u").sees("I play the oboe badly");
    terminal.press("\x1b").sees("enter send").press("/quit\r").leaves_cleanly();
    assert_eq!(home.memories(), ["I play the oboe badly"]);
}

#[test]
fn escape_stops_a_reply_and_a_signal_loses_nothing() {
    let server = Server::new(|_| Reply::Stalled("Once upon a zeppelin"));
    let home = Home::with_server(&server.url, "local");
    let mut terminal = Terminal::open(&home);
    terminal.sees("enter send").press("I work as a beekeeper\r").sees("zeppelin").press("\x1b").sees("enter send");
    terminal.child.clone_killer().kill().unwrap();
    terminal.leaves_cleanly();
    assert_eq!(home.json(&["search", "zeppelin"])[0]["hits"][0]["text"], "Once upon a zeppelin");
    Terminal::open(&home).sees("review waiting").press("/review\r").sees("I work as a beekeeper");
}

#[test]
fn the_first_run_asks_one_question_and_writes_the_answer() {
    let mut home = Home::new("");
    home.variables.extend([("HF_HUB_OFFLINE", "1".into()), ("HF_HUB_CACHE", home.path("cache").display().to_string())]);
    std::fs::remove_file(home.path("config.toml")).unwrap();
    Terminal::open(&home).sees("› Embedded model").press("\r").sees("a way to start").press("/quit\r").leaves_cleanly();
    assert!(std::fs::read_to_string(home.path("config.toml")).unwrap().contains("\nbase_url = \"\"\n"));
}
