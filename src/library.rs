//! The public API. It is small on purpose, since all of it is promised to keep working.

use std::path::Path;
use std::sync::Arc;

use jiff::ZonedDateTime;

use crate::domain::{self, Id, Message, Role, SessionStatus};
use crate::memory::browse::Filter;
use crate::memory::recall::Question;
use crate::memory::{Change, Memories};
use crate::models::reader::Reader;
use crate::models::retriever::Retriever;
use crate::settings::Settings;
use crate::store;
use crate::text::secrets;

/// One person's memory, with the default settings and the local engine. No chat model is used.
///
/// It can be open beside the `tierce` command on the same folder. Every method blocks.
pub struct Memory {
    memories: Memories,
}

/// One thing that is remembered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// For [`Memory::edit`] and [`Memory::forget`].
    pub id: String,
    /// `fact`, `preference` or `insight`.
    pub kind: String,
    /// In the user's own words, with dates made absolute.
    pub text: String,
}

/// What a chat model should be told for one query, a memory or figure a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recalled {
    /// What holds now.
    pub current: String,
    /// What no longer holds, if the query needs it.
    pub past: String,
}

/// What went wrong, and what to do about it, in words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Memory {
    /// Opens or creates the store in a data folder. The first call on a machine downloads the embedder, 23 MB.
    pub fn open(data_dir: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = store::space_folder(data_dir.as_ref(), store::DEFAULT_SPACE);
        let mut memory = Self { memories: Memories::new(folder, Arc::new(Settings::default())) };
        memory.run(|memories| {
            let reader = Arc::new(Reader::load(Arc::new(drop))?);
            memories.set_retriever(Retriever::BuiltIn(reader.clone()));
            memories.set_reader(reader);
            memories.bank_with(&[]).map(drop)
        })?;
        Ok(memory)
    }

    /// Archives a finished chat, given as pairs of a user's message and its reply, and learns what the gate keeps.
    /// Returns the memories that it added or confirmed. Secrets are masked first.
    pub fn learn(&mut self, exchanges: &[(&str, &str)]) -> Result<Vec<Item>, Error> {
        self.run(|memories| {
            let (session, at) = (Id::random(), ZonedDateTime::now());
            for (role, text) in
                exchanges.iter().flat_map(|&(said, reply)| [(Role::User, said), (Role::Assistant, reply)])
            {
                memories.record(
                    &Message::new(session, role, secrets::mask(text).0, at.clone()),
                    SessionStatus::Queued,
                    None,
                )?;
            }
            let sessions: Vec<_> = memories.session(session).into_iter().collect();
            let studies = memories.study(&sessions)?.into_iter().map(|(study, _)| study).collect();
            memories.learn_unreviewed(studies)?;
            // Another embedder's vectors are for the program that has the user's settings to make.
            while !memories.embedder_has_changed()? && memories.embed_messages(64)? > 0 {}
            let taught = |memory: &&domain::Memory| memory.sources.iter().any(|source| source.session == session);
            Ok(Filter::default()
                .list(&memories.bank_around(session)?, at.date())
                .into_iter()
                .filter(taught)
                .map(item)
                .collect())
        })
    }

    /// The remembered text for a query, in at most `budget` characters. Private memories are left out.
    pub fn recall(&mut self, query: &str, budget: usize) -> Result<Recalled, Error> {
        let (text, now) = (query.to_owned(), ZonedDateTime::now());
        let question = Question { text, earlier: Vec::new(), now, budget, session: None, leaves_machine: true };
        self.run(|memories| memories.recall(&question, None))
            .map(|state| Recalled { current: state.current, past: state.past })
    }

    /// The memories that hold today, oldest first.
    pub fn list(&mut self) -> Result<Vec<Item>, Error> {
        self.run(|memories| {
            Ok(Filter::default().list(memories.bank()?, ZonedDateTime::now().date()).into_iter().map(item).collect())
        })
    }

    /// Remembers the text exactly as given, as the user's own edit.
    pub fn add(&mut self, text: &str) -> Result<Item, Error> {
        self.run(|memories| Ok(item(&memories.add(text, &ZonedDateTime::now())?)))
    }

    /// Replaces a memory's text.
    pub fn edit(&mut self, id: &str, text: &str) -> Result<Item, Error> {
        self.run(|memories| {
            Ok(item(&memories.resolve(id).and_then(|id| memories.edit(id, text, &ZonedDateTime::now()))?))
        })
    }

    /// Moves a memory to the bin, from where neither it nor its source sentences are recalled.
    pub fn forget(&mut self, id: &str) -> Result<(), Error> {
        self.run(|memories| memories.resolve(id).and_then(|id| memories.apply(Change::Forget, &[id]))).map(drop)
    }

    /// The store is closed between calls, so that another process can have it to itself.
    fn run<T>(&mut self, work: impl FnOnce(&mut Memories) -> anyhow::Result<T>) -> Result<T, Error> {
        let outcome = work(&mut self.memories);
        self.memories.release();
        outcome.map_err(|error| Error(format!("{:#}", store::trouble::explain(error))))
    }
}

fn item(memory: &domain::Memory) -> Item {
    Item { id: memory.id.to_string(), kind: memory.kind.to_string(), text: memory.text.clone() }
}
