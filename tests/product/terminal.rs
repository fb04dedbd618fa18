//! The interface, end to end in a pseudo-terminal.

use crate::home::{BINARY, Home};
use crate::pty::Terminal;
use crate::server::{Reply, Server};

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
    terminal.sees("enter send").press("/memory\r").sees("1 memory").press("e badly\r").sees("Saved.");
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
    Terminal::open(&home).sees("Session review").sees("I work as a beekeeper");
}

#[test]
fn the_first_run_asks_one_question_and_writes_the_answer() {
    let mut home = Home::new("");
    home.variables.extend([("HF_HUB_OFFLINE", "1".into()), ("HF_HUB_CACHE", home.path("cache").display().to_string())]);
    std::fs::remove_file(home.path("config.toml")).unwrap();
    Terminal::open(&home).sees("› embedded").press("\r").sees("a way to start").press("/quit\r").leaves_cleanly();
    assert!(std::fs::read_to_string(home.path("config.toml")).unwrap().contains("\nprovider = \"embedded\"\n"));
}

#[test]
fn a_resumed_session_has_its_state_and_exact_prompt_and_a_withdrawn_message_is_gone() {
    let server = Server::saying("Very well.");
    let home = Home::with_server(&server.url, "local");
    home.import(&["My dog is called Biscuit"]);
    std::fs::write(home.path("notes.txt"), "I own a yacht").unwrap();
    let mut first = Terminal::open(&home);
    first
        .sees("enter send")
        .press("/attach notes.txt\r")
        .sees("notes.txt (1 line)")
        .says("What is my dog's name?", "Very well.");
    first
        .press("I live in Atlantis\r")
        .until("two replies", |screen| screen.contents().matches("Very well.").count() == 2);
    first.press("\x1be").sees("│ I live in Atlantis").press("\x03/quit\r").sees("SKIP").press("\r").leaves_cleanly();
    assert!(!String::from_utf8(home.run(&["export"], "").stdout).unwrap().contains("Atlantis"));

    let mut second = Terminal::open(&home);
    second
        .sees("enter send")
        .press("/sessions\r")
        .sees("2 sessions")
        .press("\r")
        .sees("fact   My dog is called Biscuit")
        .press("/prompt\r")
        .sees("Exact prompt");
    for line in server.requests()[0].body["messages"][1]["content"].as_str().unwrap().lines() {
        second.sees(line);
    }
}

#[test]
fn incognito_reads_memory_and_writes_nothing() {
    let server = Server::saying("Mum's the word.");
    let mut home = Home::with_server(&server.url, "local");
    home.variables.push(("NO_COLOR", "1".into()));
    home.import(&["My dog is called Biscuit"]);
    let before = home.json(&["export"]);
    let mut terminal = Terminal::run(&home, BINARY, &["chat", "--incognito", "--set", "interface.theme=dark"]);
    terminal.says("I live in Tartu. What is my dog called?", "the word.").sees("fact   My dog is called Biscuit");
    terminal.until("no colour", |screen| {
        (0..32).all(|row| (0..130).all(|column| screen.cell(row, column).unwrap().fgcolor() == vt100::Color::Default))
    });
    terminal.press("/quit\r").leaves_cleanly();
    assert_eq!(home.json(&["export"]), before);
}

#[test]
fn a_session_that_is_open_in_another_window_is_left_to_it() {
    let home = Home::with_server(&Server::saying("Noted.").url, "local");
    let mut first = Terminal::open(&home);
    first.says("I live in Tartu", "Noted.");
    let mut second = Terminal::open(&home);
    second
        .sees("enter send")
        .press("/recall where do I live?\r")
        .sees("fact   I live in Tartu")
        .press("/sessions\r")
        .sees("1 session")
        .press("\r")
        .sees("open in another window");
}

#[cfg(unix)]
#[test]
fn the_editor_and_the_shell_each_get_the_terminal_and_give_it_back() {
    let mut home = Home::with_server(&Server::saying("").url, "local");
    home.variables.push(("VISUAL", r#"sh -c 'echo editing; read more; echo " $more" >> "$0"'"#.into()));
    let mut shell = Terminal::run(&home, "sh", &["-mc", r#""$@"; echo paused; read _; fg"#, "sh", BINARY]);
    shell.sees("enter send").press("typed\x07").sees("editing").press("and edited\r").sees("│ typed and edited");
    shell
        .press("\x1a")
        .sees("paused")
        .until("the shell's screen", |screen| !screen.alternate_screen())
        .press("\r")
        .sees("│ typed and edited");
    shell.press("\x03\x03").leaves_cleanly();
}

#[cfg(unix)]
#[test]
fn sigterm_restores_the_terminal() {
    let home = Home::with_server(&Server::saying("Noted.").url, "local");
    let mut terminal = Terminal::open(&home);
    terminal.says("hello", "Noted.");
    std::process::Command::new("sh")
        .args(["-c", &format!("kill {}", terminal.child.process_id().unwrap())])
        .status()
        .unwrap();
    terminal.leaves_cleanly();
    assert_eq!(home.json(&["sessions", "list"])[0]["messages"], 2);
}

#[test]
fn the_demo_fills_every_view_and_leaves_no_trace() {
    let home = Home::new("");
    let mut terminal = Terminal::run(&home, BINARY, &["demo"]);
    terminal.sees("Due today").sees("Noor").sees("need ").press("/projects\r").sees("Where it stands");
    terminal
        .press("\t")
        .sees("today")
        .press("\t")
        .sees("goal")
        .press("\t")
        .sees("55 sessions")
        .press("\x03\x03")
        .leaves_cleanly();
    assert!(!home.path("data").exists());
}
