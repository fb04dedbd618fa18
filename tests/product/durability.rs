//! Several processes, bad disks, damaged files, backups, and stores of earlier releases.

use serde_json::{Value, json};

use crate::home::{Home, files_in, session_file};
use crate::mcp::Client;
use crate::pty::Terminal;
use crate::server::Server;

const LIFE: [&str; 2] = ["I live in Tartu.", "I love hiking in the mountains."];
const RECORDS: &str = "data/spaces/personal/records/data.mdb";

#[test]
fn eight_commands_starting_at_once_on_a_new_folder_all_succeed() {
    let home = Home::new("");
    std::fs::write(home.path("life.jsonl"), session_file(&LIFE)).unwrap();
    let commands: [&[&str]; 8] = [
        &["import", "life.jsonl"],
        &["import", "life.jsonl"],
        &["memory", "add", "I keep bees"],
        &["memory", "add", "Allergic to sesame"],
        &["search", "Tartu"],
        &["memory", "list"],
        &["doctor"],
        &["backup"],
    ];
    std::thread::scope(|scope| commands.into_iter().for_each(|command| _ = scope.spawn(|| home.json(command))));
    assert_eq!((home.memories().len(), home.json(&["sessions", "list"]).len()), (4, 2));
}

#[tokio::test]
async fn two_interfaces_an_import_and_a_client_see_each_other_and_lose_nothing() {
    let server = Server::saying("Noted.");
    let home = Home::with_server(&server.url, "local");
    let (mut one, mut two, client) = (Terminal::open(&home), Terminal::open(&home), Client::of(&home, &[]).await);
    std::fs::write(home.path("life.jsonl"), session_file(&LIFE)).unwrap();
    let mut import = home.command(&["import", "life.jsonl"]).spawn().unwrap();
    one.says("I work as a welder.", "Noted.").press("/end\r");
    two.says("I am allergic to sesame.", "Noted.").press("/end\r");
    client.call("remember", json!({"text": "The user keeps bees"})).await.unwrap();
    [&mut one, &mut two]
        .into_iter()
        .for_each(|terminal| _ = terminal.sees("Session review").press("\r").sees("enter send"));
    assert!(import.wait().unwrap().success());
    for terminal in [&mut one, &mut two] {
        terminal.press("/memory\r").sees("5 memories").sees("welder").sees("sesame").sees("Tartu").sees("bees");
    }
    assert!(client.call("recall", json!({"query": "what is my job?"})).await.unwrap().to_string().contains("welder"));
    home.is_healthy();
}

#[test]
fn an_untouched_interface_shows_what_another_process_adds_and_purges() {
    let server = Server::saying("Noted.");
    let home = Home::with_server(&server.url, "local");
    home.import(&LIFE);
    let mut terminal = Terminal::open(&home);
    terminal.sees("Tartu").press("/memory\r").sees("2 memories");
    home.json(&["memory", "add", "I play the oboe"]);
    terminal.sees("oboe");
    home.json(&["memory", "forget", &home.id_of("oboe"), "--purge"]);
    terminal.until("the purged memory gone", |screen| !screen.contents().contains("oboe"));
}

#[test]
fn a_backup_is_made_and_restored_while_an_interface_is_open() {
    let server = Server::saying("Noted.");
    let home = Home::with_server(&server.url, "local");
    home.import(&LIFE);
    let mut terminal = Terminal::open(&home);
    terminal.sees("Tartu");
    home.json(&["backup", "mine.tierce"]);
    assert!(home.failure(&["backup", "mine.tierce"]).1.contains("exists already"));
    home.json(&["memory", "edit", &home.id_of("Tartu"), "I live in Riga"]);
    let whole = std::fs::read(home.path("mine.tierce")).unwrap();
    for bad in [&whole[..whole.len() - 4096], b"not a backup", b""] {
        std::fs::write(home.path("bad.tierce"), bad).unwrap();
        let (status, said) = home.failure(&["restore", "bad.tierce"]);
        assert!(status == 1 && said.contains("nothing was changed"), "{said}");
    }
    let replaced = home.json(&["restore", "mine.tierce"]).remove(0)["replaced"].as_str().unwrap().to_owned();
    terminal.says("where do I live?", "Noted.");
    assert!(server.requests()[0].body.to_string().contains("Tartu"));
    home.json(&["restore", &replaced]);
    assert!(home.recall("where do I live?").contains("Riga"), "a restore can be taken back");
}

#[test]
fn automatic_backups_rotate() {
    let server = Server::saying("Hello.");
    let home = Home::with_server(&server.url, "local");
    let ask = |settings: &[&str]| home.json(&[&["ask", "hello"], settings].concat());
    (0..2).for_each(|_| _ = ask(&[]));
    let first = home.json(&["backup", "--list"]);
    assert_eq!(first.len(), 1, "one a day");
    (0..3).for_each(|_| _ = ask(&["--set", "backup.every_days=0"]));
    let later = home.json(&["backup", "--list"]);
    assert!(later.len() == 3 && !later.contains(&first[0]));
}

#[test]
fn a_damaged_store_is_reported_left_untouched_and_restored() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[..8192].fill(7),
        |bytes| bytes[8192..].fill(0),
        |bytes| bytes[8192..].iter_mut().for_each(|byte| *byte = if *byte == b'{' { b'(' } else { *byte }),
    ];
    let home = Home::new("");
    home.import(&LIFE);
    home.json(&["backup"]);
    for (damage, number) in damages.into_iter().zip(1..) {
        let mut bytes = std::fs::read(home.path(RECORDS)).unwrap();
        damage(&mut bytes);
        std::fs::write(home.path(RECORDS), &bytes).unwrap();
        for command in [&["doctor"][..], &["doctor", "--repair"], &["memory", "add", "I keep bees"], &["backup"]] {
            let (status, said) = home.failure(command);
            assert!(
                status == 1 && said.contains("damaged") && said.contains("tierce restore"),
                "{number} {command:?}: {said}"
            );
        }
        assert!(std::fs::read(home.path(RECORDS)).unwrap() == bytes);
        home.json(&["restore"]);
        assert_eq!(home.memories().len(), 2);
    }
}

#[test]
fn a_missing_or_damaged_index_is_rebuilt_by_itself() {
    let home = Home::new("");
    home.import(&LIFE);
    let index = home.path("data/spaces/personal/index");
    let damages: [&dyn Fn(); 3] = [
        &|| std::fs::remove_dir_all(&index).unwrap(),
        &|| files_in(&index).iter().for_each(|file| std::fs::write(file, "junk").unwrap()),
        &|| {
            let postings =
                files_in(&index).into_iter().find(|file| file.extension().is_some_and(|kind| kind == "term")).unwrap();
            let mut bytes = std::fs::read(&postings).unwrap();
            bytes[20] ^= 0xff;
            std::fs::write(postings, bytes).unwrap();
        },
    ];
    for damage in damages {
        damage();
        let found = home.json(&["search", "mountain", "--set", "recall.archive_vectors=false"]);
        assert_eq!(found[0]["hits"][0]["source_id"], "m2");
        home.is_healthy();
    }
    std::fs::create_dir_all(index.join("vectors")).unwrap();
    std::fs::write(index.join("vectors/data.mdb"), [7; 9000]).unwrap();
    assert_eq!(home.failure(&["doctor"]).0, 1);
    home.json(&["reindex"]);
    home.is_healthy();
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_says_so_keeps_the_draft_and_loses_nothing() {
    use std::process::Command;

    use crate::home::BINARY;
    let server = Server::saying("Noted.");
    let home = Home::with_server(&server.url, "local");
    home.import(&LIFE);
    let limited = ["-c", "ulimit -f 16; exec \"$0\" \"$@\" --set backup.keep=0", BINARY];
    let output =
        Command::new("sh").args(limited).args(home.flags()).args(["memory", "add", "I keep bees"]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && said.contains("disk is full"), "{said}");
    let mut terminal = Terminal::run(&home, "sh", &limited);
    terminal
        .sees("enter send")
        .press("a long thought\r")
        .sees("disk is full")
        .sees("back in the draft")
        .sees("│ a long thought");
    assert!(server.requests().is_empty() && home.memories().len() == 2);
    home.is_healthy();
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_any_file() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new("");
    home.import(&LIFE);
    home.json(&["backup"]);
    let files = files_in(&home.path("data"));
    assert!(files.len() > 10);
    for path in files.iter().flat_map(|file| [file, file.parent().unwrap()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

/// The files of `tests/formats/1` must never be changed: every later release has to open them.
#[test]
fn a_store_a_backup_and_an_export_of_format_1_open_whole() {
    let fixture = |name: &str| format!("{}/tests/formats/1/{name}", env!("CARGO_MANIFEST_DIR"));
    let expected = std::fs::read_to_string(fixture("export.jsonl")).unwrap();
    let (opened, restored, imported) = (Home::new(""), Home::new(""), Home::new(""));
    std::fs::create_dir_all(opened.path(RECORDS).parent().unwrap()).unwrap();
    std::fs::copy(fixture("data.mdb"), opened.path(RECORDS)).unwrap();
    std::fs::write(opened.path("data/spaces/personal/format"), "1\n").unwrap();
    restored.json(&["restore", &fixture("backup.tierce")]);
    imported.json(&["import", &fixture("export.jsonl")]);
    for (home, is_exact) in [(&opened, true), (&restored, true), (&imported, false)] {
        let exported = home.json(&["export"]);
        assert_eq!(exported.len(), expected.lines().count());
        for (line, now) in expected.lines().zip(&exported) {
            let mut then: Value = serde_json::from_str(line).unwrap();
            // The format's number may rise, and an import places memories anew.
            then.as_object_mut().unwrap().retain(|key, _| key != "tierce" && (is_exact || key != "placement"));
            assert!(is_within(&then, now), "{then}\nbecame\n{now}");
        }
        assert!(home.recall("where do I live?").contains("Porto"));
        home.is_healthy();
    }
    assert!(opened.json(&["memory", "undo"])[0]["undone"].to_string().contains("forget"));
}

/// A later release may add fields.
fn is_within(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(fields), _) => fields.iter().all(|(key, field)| is_within(field, &now[key])),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len() && then.iter().zip(now).all(|(a, b)| is_within(a, b))
        }
        _ => then == now,
    }
}
