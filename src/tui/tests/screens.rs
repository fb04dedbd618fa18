use super::*;
use crate::memory::SessionSummary;

const REPLY: &str = "Try a **banana loaf**:\n\n- no sesame\n- no mixer\n\n| step | minutes |\n|---|--:|\n| bake | 55 |\n\n```sh\nsleep 55m\n```";

type Reach = fn(&mut Rig);

/// Each screen, reached as a user would reach it.
const SCREENS: [(&str, Reach); 10] = [
    ("opening", |_| {}),
    ("chat", |rig| rig.exchange("what should I bake?", "Allergic to sesame", REPLY)),
    ("panes", |rig| _ = rig.types("\t\t")),
    ("review", |rig| _ = rig.event(Event::Reviewed { review: review(id("session")), awaits_llm: false })),
    ("memories", |rig| {
        rig.types("/memory\n");
        rig.event(Event::Transcript(id("session"), vec![said()]));
    }),
    ("editing", |rig| _ = rig.types("/memory\ne")),
    ("agenda", |rig| _ = rig.types("/agenda\n")),
    ("ledger", |rig| _ = rig.types("/ledger\n")),
    ("sessions", |rig| {
        rig.types("/sessions\n");
        let session = Session::new(id("session"), now(), SessionStatus::Open);
        rig.event(Event::Sessions(String::new(), vec![SessionSummary { session, title: said().text, messages: 1 }]));
        rig.event(Event::Transcript(id("session"), vec![said()]));
    }),
    ("help", |rig| _ = rig.types("/help\ncopy")),
];

fn reached(reach: Reach) -> Rig {
    let mut rig = Rig::new();
    reach(&mut rig);
    rig
}

#[test]
fn every_screen_at_three_sizes() {
    for size in [(80, 24), (120, 30), (180, 45)] {
        let screens = SCREENS.map(|(name, reach)| format!("== {name}\n{}", Rig { size, ..reached(reach) }.screen()));
        insta::assert_snapshot!(format!("{}x{}", size.0, size.1), screens.concat());
    }
}

#[test]
fn no_size_panics() {
    for mut rig in SCREENS.map(|(_, reach)| reached(reach)) {
        for width in [0, 1, 19, 20, 21, 26, 47, 119, 120, 500] {
            for height in [0, 1, 7, 8, 9, 13, 200] {
                rig.size = (width, height);
                assert_eq!(
                    rig.screen().contains("Too small"),
                    width == 19 && height > 0 || width > 19 && (1..8).contains(&height)
                );
            }
        }
    }
}

#[test]
fn wide_and_combining_characters_keep_the_cursor_in_place() {
    let mut rig = Rig::new();
    rig.types("宽字e\u{301}😀x");
    assert_eq!(rig.terminal().get_cursor_position().unwrap().x, 2 + 8);
}

#[test]
fn control_sequences_are_shown_and_not_obeyed() {
    let mut rig = Rig::new();
    rig.exchange("hi", "a\x1b]52;c;x\x07", "b\x1b[2J `c\u{9b}` &#27;\n```\n\x1b[0m\n```");
    rig.event(Event::Failure("d\x1b[H".into()));
    rig.shows(&["b\u{fffd}[2J", "a\u{fffd}]52", "d\u{fffd}[H"], &["\x1b", "\u{9b}", "\x07"]);
}
