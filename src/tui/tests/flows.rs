use crossterm::event::MouseButton;

use super::*;
use crate::assistant::Utterance;
use crate::memory::Change;
use crate::tui::app::Attachment;
use crate::tui::event::TerminalEffect;

const ALT: KeyModifiers = KeyModifiers::ALT;
const CTRL: KeyModifiers = KeyModifiers::CONTROL;

macro_rules! assert_effects {
    ($effects:expr, $($pattern:tt)+) => {
        let effects = $effects;
        assert!(matches!(&effects[..], $($pattern)+), "{effects:?}");
    };
}

#[test]
fn a_long_paste_stays_one_draft_even_with_a_command_in_it() {
    let (mut rig, pasted) = (Rig::new(), "/quit\r".repeat(200));
    assert_effects!(rig.event(Event::Input(Input::Paste(pasted))), []);
    rig.shows(&["201 lines"], &[]);
    assert_effects!(rig.types("\n"), [Effect::Send(Utterance { text: Some(text), .. })] if text.lines().count() == 200);
    rig.shows(&["188 more lines"], &[]);
}

#[test]
fn the_editor_has_new_lines_undo_and_history() {
    let mut rig = Rig::new();
    rig.event(Event::History(vec!["from yesterday".into()]));
    rig.types("one");
    for (code, held) in [(KeyCode::Char('j'), CTRL), (KeyCode::Enter, ALT), (KeyCode::Enter, KeyModifiers::SHIFT)] {
        rig.key(code, held);
    }
    rig.types("two three");
    rig.key(KeyCode::Char('w'), CTRL);
    assert_eq!(rig.app.draft.text(), "one\n\n\ntwo ");
    rig.key(KeyCode::Char('c'), CTRL);
    (0..2).for_each(|_| _ = rig.key(KeyCode::Char('u'), ALT));
    assert_eq!(rig.app.draft.text(), "one\n\n\ntwo three");
    rig.screen();
    (0..4).for_each(|_| _ = rig.press(KeyCode::Up));
    assert_eq!(rig.app.draft.text(), "from yesterday");
    rig.press(KeyCode::Down);
    assert_eq!(rig.app.draft.text(), "one\n\n\ntwo three");
}

#[test]
fn scrolling_up_holds_still_while_a_reply_streams() {
    let mut rig = Rig::new();
    rig.asks("count", "we moved to Tartu");
    rig.streams(&(0..80).map(|number| format!("line {number}\n\n")).collect::<String>());
    rig.screen();
    rig.press(KeyCode::PageUp);
    let before = rig.screen();
    rig.streams("the end");
    assert_eq!(rig.screen(), before);
    rig.press(KeyCode::PageDown);
    rig.mouse(MouseEventKind::ScrollDown, "line 7");
    rig.shows(&["the end▍"], &["↓ more"]);
}

#[test]
fn reasoning_is_folded_until_asked_for() {
    let mut rig = Rig::new();
    rig.asks("why?", "we moved to Tartu");
    rig.streams("let me ponder");
    rig.event(Event::Reply(Progress::Piece(Piece::WasReasoning)));
    rig.streams("Because.");
    rig.shows(&["▸ reasoning, 3 words", "Because."], &["ponder"]);
    rig.key(KeyCode::Char('t'), CTRL);
    rig.shows(&["let me ponder"], &[]);
}

#[test]
fn a_failed_reply_is_kept_counted_down_and_retried() {
    let mut rig = Rig::new();
    rig.asks("hello", "we moved to Tartu");
    rig.event(Event::Reply(Progress::Piece(Piece::Waiting { cause: "rate limited".into(), seconds: 4 })));
    rig.shows(&["rate limited; trying again in 4 s", "~1.9k/4.1k tokens"], &[]);
    rig.streams("Half a");
    rig.event(Event::ReplyEnded(Some("it broke off".into())));
    rig.shows(&["Half a", "it broke off. ctrl-r retries."], &[]);
    assert_effects!(rig.key(KeyCode::Char('r'), CTRL), [Effect::Send(Utterance { text: None, .. })]);
    rig.shows(&["hello"], &["Half a"]);
    rig.event(Event::ReplyEnded(Some("it is down".into())));
    rig.shows(&["Half a", "it is down"], &["it broke off"]);
}

#[test]
fn a_message_that_cannot_be_saved_returns_to_the_draft() {
    let mut rig = Rig::new();
    rig.event(Event::Attached(Attachment { name: "notes.txt".into(), text: "I own a yacht".into() }));
    assert_effects!(rig.types("read this\n"), [Effect::Send(Utterance { text: Some(text), .. })] if text.ends_with("```\nnotes.txt:\nI own a yacht\n```"));
    rig.event(Event::ReplyEnded(Some("the disk is full".into())));
    assert_eq!((rig.app.draft.text().as_str(), rig.app.draft.attachments.len()), ("read this", 1));
}

#[test]
fn editing_the_last_message_stops_the_reply_and_withdraws_it() {
    let mut rig = Rig::new();
    rig.asks("I am 41", "we moved to Tartu");
    assert_effects!(rig.key(KeyCode::Char('e'), ALT), [Effect::Stop]);
    assert_effects!(rig.event(Event::ReplyEnded(None)), [Effect::Refresh, Effect::Withdraw(_)]);
    rig.event(Event::Withdrawn);
    assert!(rig.app.draft.text() == "I am 41" && rig.app.conversation.said.is_empty());
}

#[test]
fn an_earlier_reply_has_its_own_state_prompt_rating_and_code() {
    let mut rig = Rig::new();
    rig.exchange("first", "Allergic to sesame", "```\nls\n```\nor\n```\npwd\n```");
    rig.exchange("second", "we moved to Tartu", "Fine.");
    rig.shows(&["fact   we moved to Tartu"], &[]);
    (0..2).for_each(|_| _ = rig.key(KeyCode::Up, ALT));
    rig.shows(&["fact   Allergic to sesame"], &["fact   we moved"]);
    assert_effects!(rig.key(KeyCode::Char('p'), ALT), [Effect::ShowPrompt(_, 0, _)]);
    rig.key(KeyCode::Char('k'), ALT);
    assert_effects!(rig.types("pwd\n"), [Effect::Terminal(TerminalEffect::Copy(code))] if code == "pwd");
    rig.press(KeyCode::BackTab);
    assert_effects!(rig.types("-"), [Effect::Rate { memory, query, helpful: false }] if *memory == id("Allergic to sesame") && query == "first");
}

#[test]
fn one_key_hides_everything_remembered() {
    let mut rig = Rig::new();
    rig.shows(&["Due today", "library books", "sesame"], &[]);
    rig.press(KeyCode::F(2));
    rig.types("\t");
    rig.shows(&["The panes are hidden"], &["library books", "sesame", "Profile"]);
}

#[test]
fn panes_are_edited_in_place_by_key_or_mouse() {
    let mut rig = Rig::new();
    rig.mouse(MouseEventKind::Down(MouseButton::Left), "prefs  Allergic");
    assert_effects!(rig.types("e seeds\n"), [Effect::Edit(_, text)] if text == "Allergic to sesame seeds");
    assert_effects!(
        rig.mouse(MouseEventKind::Down(MouseButton::Left), "d forget"),
        [Effect::Change(Change::Forget, _)]
    );
}

#[test]
fn an_idle_session_ends_and_its_review_can_be_changed() {
    let mut rig = Rig::new();
    assert_effects!(rig.event(Event::Idle), []);
    rig.exchange("we moved", "I live in Cork", "Nice.");
    assert_effects!(rig.event(Event::Idle), [Effect::Review(_)]);
    rig.event(Event::Reviewed { review: review(rig.app.conversation.thread.session), awaits_llm: false });
    rig.types("g");
    rig.shows(&["SKIP", "your choice", "[ ] ~"], &[]);
    assert_effects!(rig.types(" \n"), [Effect::Accept { review, .. }] if review.decision.keep && !review.decision.overridden);
    rig.shows(&["enter send"], &["Nice."]);
}

#[test]
fn a_setting_accepts_without_asking() {
    let mut rig = Rig::with(|settings| settings.memory.review = false);
    rig.exchange("we moved", "I live in Cork", "Nice.");
    rig.types("/quit\n");
    assert_effects!(
        rig.event(Event::Reviewed { review: review(rig.app.conversation.thread.session), awaits_llm: false }),
        [Effect::Accept { .. }]
    );
    assert_effects!(rig.event(Event::Accepted(1)), [Effect::Terminal(TerminalEffect::Quit)]);
}

#[test]
fn a_cut_off_session_is_reviewed_at_the_start_but_never_over_typing() {
    let mut rig = Rig::new();
    rig.event(Event::Waiting(review(id("session"))));
    rig.shows(&["Session review", "cut off"], &[]);
    let mut rig = Rig::new();
    rig.types("hel");
    rig.event(Event::Waiting(review(id("session"))));
    rig.shows(&["review waiting"], &["Session review"]);
}

#[test]
fn going_incognito_sets_the_session_aside_and_has_no_review() {
    let mut rig = Rig::new();
    rig.exchange("hello", "I live in Cork", "Hi.");
    assert_effects!(rig.types("/incognito\n"), [Effect::SetAside(_)]);
    assert_effects!(rig.types("psst\n"), [Effect::Send(Utterance { thread, .. })] if thread.status.is_none());
    rig.event(Event::Reply(Progress::Saved));
    rig.event(Event::ReplyEnded(None));
    rig.shows(&["INCOGNITO"], &["hello"]);
    assert_effects!(rig.types("/quit\n"), [Effect::Terminal(TerminalEffect::Quit)]);
}

#[test]
fn the_browser_searches_filters_marks_and_steps_back_in_time() {
    let mut rig = Rig::new();
    rig.types("/memory\n/lun");
    rig.shows(&["3 memories"], &["Tartu"]);
    assert_effects!(rig.types("\n  m"), [Effect::Change(Change::Merge, ids)] if ids.len() == 2);
    rig.types("\x1bfretired\n");
    rig.shows(&["1 memory", "I live in Cork", "r restore"], &["sesame"]);
    rig.types("\x1bt2026-03-01\n");
    rig.shows(&["as of 2026-03-01", "I live in Cork"], &["library"]);
    assert_effects!(rig.types("d"), []);
    assert_effects!(rig.types("\x1b3"), [.., Effect::Change(Change::Tier(Some(3)), _)]);
}

#[test]
fn commands_complete_and_the_palette_runs_them() {
    let mut rig = Rig::new();
    assert_effects!(rig.types("/forg\tmy ex\n"), [Effect::ForgetTopic(topic)] if topic == "my ex");
    assert_effects!(rig.types("/nonsense\n"), []);
    rig.shows(&["There is no command /nonsense"], &[]);
    rig.key(KeyCode::Char('p'), CTRL);
    rig.types("switch\n");
    let effects = rig.types("groq\n");
    let [Effect::ListModels(chat)] = &effects[..] else { panic!("{effects:?}") };
    rig.event(Event::Models(chat.clone(), Ok(vec!["small".into(), "large".into()])));
    assert_effects!(rig.types("large\n"), [Effect::UseModel(chat)] if chat.server.model == "large" && chat.server.api_key_env == "GROQ_API_KEY");
}

#[test]
fn a_rebound_key_shows_in_the_footer() {
    let mut rig =
        Rig::with(|settings| _ = settings.keys.insert("chat".into(), [("send".into(), vec!["ctrl-s".into()])].into()));
    rig.shows(&["ctrl-s send"], &["enter send"]);
}
