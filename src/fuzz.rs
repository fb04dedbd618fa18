//! Mutates real-looking input and feeds it to each parser, which must never panic. It is not guided by coverage.
//!
//! Each test takes a fixed number of seeded turns, or runs for `TIERCE_FUZZ_SECONDS` from a random seed.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::civil::{Date, Weekday};
use rand::prelude::*;

use crate::domain::Role;
use crate::memory::Memories;
use crate::models::chat::Turn;
use crate::models::remote::Remote;
use crate::settings::{Network, Server, Settings};
use crate::text::dates::{Calendar, Lean};
use crate::text::{amounts, secrets, sentences, times};
use crate::transfer::Import;

const AWKWARD: [&str; 30] = [
    "0",
    "-1",
    "31",
    "99",
    "9999",
    "1e308",
    "4294967296",
    "99999999999999999999999999999",
    ".",
    ",",
    "-",
    "/",
    ":",
    " ",
    "\n",
    "\"",
    "\\",
    "null",
    "[]",
    "{}",
    "İ",
    "ſ",
    "K",
    "٣",
    "３",
    "½",
    "é\u{301}",
    "👨‍👩‍👧",
    "\u{0}",
    "\u{a0}",
];

fn fuzz(turns: usize, seeds: &[&str], mut parse: impl FnMut(&[u8], &mut StdRng)) {
    let seconds =
        std::env::var("TIERCE_FUZZ_SECONDS").ok().and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
    let (started, mut rng) = (Instant::now(), StdRng::seed_from_u64(seconds.map_or(1, |_| rand::random())));
    for turn in (1..).take_while(|&turn| seconds.map_or(turn <= turns, |seconds| started.elapsed() < seconds)) {
        let mut input = seeds.choose(&mut rng).unwrap().as_bytes().to_vec();
        (0..rng.random_range(1..6)).for_each(|_| mutate(&mut input, seeds, &mut rng));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&input, &mut rng)));
        assert!(outcome.is_ok(), "turn {turn} panicked on {:?}", String::from_utf8_lossy(&input));
        if seconds.is_some() && turn.is_multiple_of(10_000) {
            println!("{turn} inputs");
        }
    }
}

fn mutate(input: &mut Vec<u8>, seeds: &[&str], rng: &mut StdRng) {
    // Half the time a whole word or number, so that much of the input still parses.
    let stretch = |bytes: &[u8], rng: &mut StdRng| {
        let at = rng.random_range(0..=bytes.len());
        let word = |bytes: &mut dyn Iterator<Item = &u8>| bytes.take_while(|byte| byte.is_ascii_alphanumeric()).count();
        match rng.random() {
            true => at - word(&mut bytes[..at].iter().rev())..at + word(&mut bytes[at..].iter()),
            false => at..bytes.len().min(at + rng.random_range(0..12)),
        }
    };
    let (place, other) = (stretch(input, rng), seeds.choose(rng).unwrap().as_bytes());
    let new = match rng.random_range(0..6) {
        0 => Vec::new(),
        1 => vec![rng.random()],
        2 => input[place.clone()].repeat(rng.random_range(2..20)),
        3 => other[stretch(other, rng)].to_vec(),
        _ => AWKWARD.choose(rng).unwrap().as_bytes().to_vec(),
    };
    input.splice(place, new);
}

#[test]
fn dates() {
    let seeds = [
        "yesterday, last Friday and the day after tomorrow at 5:30pm",
        "3 weeks ago, in two months, over the past 14 days, a fortnight from now",
        "from 3 to 9 March 2026, between Feb 28th and Mar 1, since January, on the 31st",
        "this weekend, next year, last quarter, the end of the month, in 2019, last summer",
        "12/03/2026 2026-02-28 31.12.25",
        "2026-03-01T09:00:00.5+05:30[Asia/Kolkata]",
        "Sun, 1 Mar 2026 09:00:00 +0000",
        "1772355600.25",
    ];
    fuzz(5000, &seeds, |input, rng| {
        let text = &*String::from_utf8_lossy(input);
        let today = Date::new(rng.random_range(1900..3000), rng.random_range(1..=12), 1).unwrap().last_of_month();
        let calendar =
            Calendar { today, week_start: Weekday::Monday, lean: if rng.random() { Lean::Past } else { Lean::Future } };
        assert!(calendar.find(text).iter().all(|found| text.get(found.range.clone()).is_some()));
        assert!(calendar.periods(text).iter().all(|period| period.first <= period.last));
        drop((calendar.anchor(text), calendar.anchor_days(text), calendar.strip(text), times::parse(text)));
    });
}

#[test]
fn amounts() {
    let seeds = [
        "lunch €12.50, parking 4,20 EUR and $1,234.56 for rent",
        "ran 5k in 27:30, then 1h 20m, 2 and a half miles, 3/4 cup",
        "twenty five quid, a hundred and ten dollars, 1.2 million, ₹1,20,000, 2 x £3.99 each",
        "slept 7h45, weighed 12 st 4 lb, 10,000 steps a day, 3 coffees at 2.80",
    ];
    fuzz(5000, &seeds, |input, _| {
        let text = &*String::from_utf8_lossy(input);
        assert!(
            amounts::find(text)
                .iter()
                .all(|found| text.get(found.range.clone()).is_some() && !found.quantity.to_string().is_empty())
        );
        _ = (amounts::rate(text), amounts::is_reported(text), sentences::own(text));
    });
}

#[test]
fn secrets() {
    let key = format!("my key is sk-{} and the token: ghp_{}", "a1B2".repeat(8), "Zy9x".repeat(9));
    let seeds = [
        &key,
        "my password is hunter2!, pin 4821, login bob / Tr0ub4dor&3",
        "card 4111 1111 1111 1111 exp 12/29 cvv 123, IBAN DE89 3704 0044 0532 0130 00",
        "postgres://admin:s3cretpw@db.example/x API_KEY=\"abc123def456\"",
        "-----BEGIN PRIVATE KEY-----\nMIIabc\n-----END PRIVATE KEY-----",
    ];
    fuzz(5000, &seeds, |input, _| {
        let text = &*String::from_utf8_lossy(input);
        assert!(secrets::find(text).iter().all(|found| text.get(found.clone()).is_some()));
        let (masked, count) = secrets::mask(text);
        assert!(count > 0 || masked == text);
    });
}

#[test]
fn streams() {
    let seeds = [
        "200 OK\r\ncontent-type: text/event-stream\r\n\r\n: ping\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"<think>é</thi\"}}]}\n\n\
         data: {\"choices\":[{\"delta\":{\"content\":\"nk>`a`\",\"reasoning\":\"b\"},\"finish_reason\":\"stop\"}],\"usage\":{\"total_tokens\":9}}\n\ndata: [DONE]\n\n",
        "200 OK\r\ncontent-type: text/event-stream\r\n\r\nevent: error\ndata: {\"error\":{\"code\":502,\"message\":\"down\"}}\n\n",
        "200 OK\r\ncontent-type: application/json\r\n\r\n{\"choices\":[{\"message\":{\"content\":\"whole\"}}]}",
        "400 Bad\r\nretry-after: 5\r\n\r\n[{\"error\":{\"message\":\"maximum context length is 4096\",\"n_ctx\":4096}}]",
    ];
    let (listener, answer) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let server = Server {
        base_url: format!("http://{}/v1", listener.local_addr().unwrap()),
        model: "m".into(),
        ..Server::default()
    };
    let served = answer.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut request, mut bytes) = (Vec::new(), [0; 1024]);
            while !request.ends_with(b"}")
                && stream.read(&mut bytes).map(|count| request.extend(&bytes[..count])).is_ok()
            {}
            stream.write_all(&served.lock().unwrap()).ok();
        }
    });
    let remote = Remote::new(&server, Network { retries: 0, ..Settings::default().network }, "chat").unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut whole = 0;
    fuzz(1000, &seeds, |input, _| {
        *answer.lock().unwrap() = [b"HTTP/1.1 ", input].concat();
        whole += usize::from(runtime.block_on(remote.stream(&[Turn::new(Role::User, "hi")], drop)).is_ok());
    });
    assert!(whole > 0, "no input got as far as a whole reply");
}

#[test]
fn imports() {
    let seeds = [
        r#"{"id":"s1","started":"2026-03-01T09:00:00","messages":[{"id":"m1","role":"user","content":[{"text":"hi \ud83d"}],"at":1772355600}]}"#,
        r#"[{"id":"c","create_time":1772355600.5,"current_node":"b","mapping":{"a":{"parent":null,"message":null},"b":{"parent":"a","message":{"author":{"role":"user"},"create_time":1772355601,"recipient":"all","content":{"content_type":"text","parts":["hi"]}}}}}]"#,
        r#"[{"uuid":"c","name":"t","created_at":"2026-03-01T09:00:00Z","chat_messages":[{"uuid":"a","parent_message_uuid":"b","sender":"human","text":"hi","content":[{"type":"text","text":"hi"}],"attachments":[{"extracted_content":"x"}]}]}]"#,
        r#"{"results":[{"id":"1","memory":"Likes tea","user_id":"u","created_at":"2026-03-01T09:00:00-08:00"}]}"#,
        r#"[{"id":"1","conversation_id":"c","prompt":"hi","response":"yo","datetime_utc":"2026-03-01T09:00:00"},{"conversations_memory":"**Work**\nA welder."}]"#,
        "model: m\nmessages:\n- role: user\n  content: hi\n- role: assistant\n  content: yo\n",
        "# Facts\n- I keep bees\n1. Lives in Oslo\n[2026-03-01] - Likes tea\n",
    ];
    let exported = include_str!("../tests/formats/1/export.jsonl").lines().filter(|line| line.len() < 1500);
    let folder = tempfile::tempdir().unwrap();
    let (file, mut memories) = (folder.path().join("file"), Memories::new(folder.path().join("store"), Arc::default()));
    let mut read = 0;
    fuzz(3000, &seeds.repeat(4).into_iter().chain(exported).collect::<Vec<_>>(), |input, _| {
        std::fs::write(&file, input).unwrap();
        let import = Import { dry_run: true, warn: &|_| {}, progress: &|_, _| {} };
        read += import.run(&mut memories, std::slice::from_ref(&file)).map_or(0, |summary| summary.read);
    });
    assert!(read > 0, "no input got as far as a record");
}
