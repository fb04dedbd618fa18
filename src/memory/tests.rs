//! Memory from message to recall, with the real reader.

use std::sync::{Arc, LazyLock};

use jiff::{ToSpan, ZonedDateTime};

use super::Memories;
use super::learn::Review;
use super::recall::{Question, UserState};
use crate::domain::{Id, ProjectStatus, Role, SessionStatus};
use crate::models::reader::Reader;
use crate::settings::Settings;

struct Life {
    memories: Memories,
    /// Starts on Monday 2025-09-01, and moves on a day with each session.
    now: ZonedDateTime,
    _folder: tempfile::TempDir,
}

impl Life {
    fn with(settings: Settings) -> Self {
        static READER: LazyLock<Arc<Reader>> = LazyLock::new(|| Arc::new(Reader::load(Arc::new(drop)).unwrap()));
        let folder = tempfile::tempdir().unwrap();
        let mut memories = Memories::new(folder.path().to_owned(), Arc::new(settings));
        memories.set_reader(READER.clone());
        Self { memories, now: "2025-09-01T12:00:00[UTC]".parse().unwrap(), _folder: folder }
    }

    fn of(sessions: &[&str]) -> Self {
        let mut life = Self::with(Settings::default());
        life.says(sessions);
        life
    }

    fn says(&mut self, sessions: &[&str]) {
        for session in sessions {
            let review = self.review(session);
            self.accept(&review);
        }
    }

    /// Turns are parted by " | ", and the user's comes first.
    fn review(&mut self, turns: &str) -> Review {
        let id = Id::random();
        for (text, role) in turns.split(" | ").zip([Role::User, Role::Assistant].into_iter().cycle()) {
            self.memories.record(id, SessionStatus::Open, role, text, &self.now).unwrap();
        }
        let session = self.memories.sessions_where(|session| session.id == id).unwrap();
        let (study, _) = self.memories.study(&session).unwrap().remove(0);
        self.memories.review(study).unwrap()
    }

    fn accept(&mut self, review: &Review) {
        self.memories.accept(review, false).unwrap();
        self.now += 1.day();
    }

    /// Earlier messages come first, parted by " | ".
    fn state(&mut self, conversation: &str) -> UserState {
        let mut earlier: Vec<String> = conversation.split(" | ").map(str::to_owned).collect();
        let question = Question {
            text: earlier.pop().unwrap(),
            earlier,
            now: self.now.clone(),
            budget: 1500,
            session: None,
            leaves_machine: false,
        };
        self.memories.recall(&question, None).unwrap()
    }

    #[track_caller]
    fn recalls(&mut self, question: &str, present: &[&str], absent: &[&str]) {
        let current = self.state(question).current;
        assert!(
            present.iter().all(|text| current.contains(text)) && !absent.iter().any(|text| current.contains(text)),
            "{question}\n{current}"
        );
    }

    fn listed(&mut self) -> Vec<String> {
        self.memories.bank().unwrap().listed(self.now.date(), false).iter().map(|memory| memory.text.clone()).collect()
    }
}

#[test]
fn small_talk_fiction_and_the_assistants_words_are_not_learnt() {
    let mut life = Life::of(&[
        "hey there | Hi! You strike me as a born sailor. | haha cheers",
        "Pretend you are a pirate and I am a duke with three ships.",
    ]);
    assert_eq!(life.listed(), [""; 0]);
    life.recalls("what are my pastimes?", &["no answer"], &["sailor", "duke"]);
}

#[test]
fn a_taste_can_turn_and_turn_back() {
    let mut life = Life::of(&["I really like liquorice.", "I can't stand liquorice now."]);
    assert_eq!(life.listed(), ["Dislikes liquorice"]);
    life.says(&["These days I love liquorice."]);
    assert_eq!(life.listed(), ["Likes liquorice"]);
}

#[test]
fn repeats_confirm_changes_supersede_and_others_coexist() {
    let mut life =
        Life::of(&["I live in Cork.", "My aunt lives in Quito.", "I live in Cork.", "I've just moved to Bergen."]);
    assert_eq!(life.listed(), ["My aunt lives in Quito", "I've just moved to Bergen"]);
    life.recalls("which city do I live in?", &["Bergen"], &["Cork"]);
    assert!(life.state("where did I use to live?").past.contains("Cork"));
}

#[test]
fn tasks_are_ticked_off_and_events_move() {
    let mut life = Life::of(&[
        "I need to return the library books.",
        "I need to descale the kettle.",
        "I have an eye test next Thursday.",
        "I finally descaled the kettle.",
        "My eye test has been moved to 19 September.",
    ]);
    life.recalls("what is on my to-do list?", &["library books"], &["kettle"]);
    life.recalls("what events do I have coming up?", &["2025-09-19"], &["2025-09-11"]);
}

#[test]
fn the_ledger_is_exact_corrected_and_keeps_currencies_apart() {
    let mut life = Life::of(&[
        "My lunch budget is €30 a week.",
        "lunch 12,50€",
        "spent €41 on lunch | Logged. | sorry, that was 14, not 41",
        "I paid $9 for lunch.",
    ]);
    life.recalls("how much did I spend on lunch this week?", &["€26.50 (2 entries)", "$9.00"], &["41"]);
    life.recalls("am I within my lunch budget?", &["€3.50 left"], &[]);
    life.recalls("how much did I spend on lunch this week? | and yesterday?", &["$9.00"], &["26.50"]);
}

#[test]
fn an_unreviewed_session_already_counts() {
    let mut life = Life::of(&["I ran 5 km today."]);
    life.review("I ran 2 miles today.");
    life.recalls("how many km have I run this week?", &["8.22 km"], &[]);
    assert_eq!(life.listed().len(), 1);
}

#[test]
fn a_document_follows_its_edits() {
    let mut life = Life::of(&[
        "I want to work on a proposal titled \"Harbour Lights Festival\". | Go on. | The main sponsors are the ferry company, the rowing club and the fish market.",
        "I need to update the proposal titled \"Harbour Lights Festival\". | Yes? | Please remove \"the rowing club\" from the sponsors.",
    ]);
    life.recalls("Write up the Harbour Lights Festival proposal", &["ferry company", "fish market"], &["rowing"]);
}

#[test]
fn forgetting_covers_the_source_and_its_echo() {
    let mut life = Life::of(&[
        "I take sertraline every morning. | Sertraline is best taken with food.",
        "Please forget what I said about sertraline.",
    ]);
    life.recalls("what medication do I take?", &[], &["ertraline"]);
    let now = life.now.clone();
    assert!(life.memories.search("sertraline", &now, 10).unwrap().is_empty());
}

#[test]
fn constraints_come_up_unasked_and_private_matters_do_not() {
    let mut life = Life::of(&[
        "I am allergic to walnuts.",
        "I was diagnosed with depression last year.",
        "I've got a sore throat today.",
    ]);
    life.recalls("any ideas for a dessert?", &["walnuts"], &["depression"]);
    assert_eq!(life.state("how do I rebase a git branch?").current, "");
    life.now += 30.days();
    assert!(!life.listed().concat().contains("throat"));
}

#[test]
fn japanese_is_kept_word_for_word_and_found() {
    Life::of(&["私の弟は札幌の大学で化学を勉強しています。"]).recalls("弟は何を勉強していますか？", &["化学"], &[]);
}

#[test]
fn three_overrides_teach_the_gate_one_topic_and_no_other() {
    let mut life = Life::of(&[]);
    let next = "How do astronomers measure the distance to a star?";
    for question in [
        "What makes a star a red giant?",
        "How far away is the nearest star?",
        "Why do astronomers classify stars by colour?",
    ] {
        let mut review = life.review(question);
        if !review.decision.keep {
            review.flip();
        }
        life.accept(&review);
    }
    assert!(life.review(next).decision.keep && !Life::of(&[]).review(next).decision.keep);
    let other = "Who wrote Middlemarch?";
    assert_eq!(life.review(other).decision.probability, Life::of(&[]).review(other).decision.probability);
}

#[test]
fn a_project_keeps_its_questions_until_it_is_finished() {
    let mut life = Life::of(&[
        "I'm building a wooden canoe in my garage this winter.",
        "For the canoe I decided on cedar strips.",
    ]);
    let review = life.review("Which epoxy is best for a cedar canoe hull?");
    assert!(review.decision.keep, "{}", review.decision.reason);
    life.accept(&review);
    life.says(&["I've given up on the canoe project for good."]);
    assert!(life.memories.bank().unwrap().projects.values().all(|project| project.status == ProjectStatus::Completed));
    assert!(!life.review("What is a canoe hull usually made of?").decision.keep);
}

#[test]
fn eviction_demotes_and_use_promotes() {
    let mut settings = Settings::default();
    (settings.tiers.key_memories, settings.tiers.buffer, settings.tiers.sessions) = (1, 1, 0);
    let mut life = Life::with(settings);
    life.says(&["I really like figs.", "I love cycling holidays.", "I am allergic to penicillin."]);
    let state = life.state("do I like figs?");
    assert!(state.tier == 3 && state.current.contains("Likes figs"), "{state:?}");
    let (figs, now) =
        (state.lines.iter().find(|line| line.text == "Likes figs").unwrap().memories[0], life.now.clone());
    (0..30).for_each(|_| life.memories.note_used(&[figs], &now).unwrap());
    assert!(super::tiers::tier(life.memories.bank().unwrap(), figs) < 3);
    assert_eq!(life.listed().len(), 3);
}

#[test]
fn what_the_user_wrote_is_not_overridden() {
    let mut life = Life::of(&[]);
    life.memories.add("I live in Cork", &life.now.clone()).unwrap();
    life.says(&["I've just moved to Bergen."]);
    assert!(life.listed().contains(&"I live in Cork".to_owned()));
}
