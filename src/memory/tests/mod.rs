//! Memory from message to recall, with the real reader.

mod editing;
mod faults;
mod gate;
mod large;
mod learning;
mod ledger;
mod properties;
mod recall;

use std::sync::{Arc, LazyLock};

use jiff::{ToSpan, ZonedDateTime};

use super::browse::Filter;
use super::learn::Review;
use super::recall::{Question, UserState};
use super::{Memories, Record};
use crate::domain::{Id, Message, ProjectStatus, Role, SessionStatus};
use crate::models::reader::Reader;
use crate::settings::Settings;

static READER: LazyLock<Arc<Reader>> = LazyLock::new(|| Arc::new(Reader::load(Arc::new(drop)).unwrap()));

struct Life {
    memories: Memories,
    /// Starts on Monday 2025-09-01, and moves on a day with each session.
    now: ZonedDateTime,
    folder: tempfile::TempDir,
}

impl Life {
    fn with(settings: Settings) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut memories = Memories::new(folder.path().to_owned(), Arc::new(settings));
        memories.set_reader(READER.clone());
        Self { memories, now: "2025-09-01T12:00:00[UTC]".parse().unwrap(), folder }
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
            self.memories
                .record(&Message::new(id, role, text.to_owned(), self.now.clone()), SessionStatus::Open, None)
                .unwrap();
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

    fn id(&mut self, word: &str) -> Id {
        self.memories.bank().unwrap().notes().find(|note| note.memory.text.contains(word)).unwrap().memory.id
    }

    fn records(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        self.memories
            .export(|record| {
                records.push(record);
                Ok(())
            })
            .unwrap();
        records
    }

    fn exported(&mut self) -> serde_json::Value {
        serde_json::json!(self.records())
    }

    fn listed(&mut self) -> Vec<String> {
        Filter::default()
            .list(self.memories.bank().unwrap(), self.now.date())
            .iter()
            .map(|memory| memory.text.clone())
            .collect()
    }
}
