//! Memories, sessions and projects in RAM. A copy is cheap, so a preview is made by changing a copy, and a commit
//! writes whatever that has touched.

mod loading;
mod saving;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::loading::Archive;
use super::note::Note;
use super::recall::Policy;
use super::semantic::{self, Semantic};
use super::tiers;
use crate::domain::{Feedback, Id, Memory, Message, Placement, Project, Provenance, Session, Source, Vector};

pub const REDACTED: &str = "[…]";

#[derive(Clone, Debug)]
pub struct SessionNote {
    pub session: Session,
    /// What it was about; `None` until the embedder has seen it.
    pub topic: Option<Vector>,
}

/// What has been learnt about serving this user, beyond the memories.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Personal {
    pub feedback: Vec<Feedback>,
    /// The rewriter, if `tierce tune` has bettered the shipped one.
    pub policy: Option<Policy>,
    /// The llm engine's wording for semantic memories and the profile, by the id that their members give them.
    pub summaries: BTreeMap<Id, String>,
    /// The profile's embedding when Tiers 1 and 2 were last rescored.
    pub anchor: Vec<u8>,
    /// The ids of purged memories, which no import or later learning brings back.
    pub purged: BTreeSet<Id>,
}

#[derive(Clone, Default)]
pub struct Bank {
    notes: BTreeMap<Id, Arc<Note>>,
    sessions: BTreeMap<Id, Arc<SessionNote>>,
    placements: BTreeMap<Id, Placement>,
    pub projects: BTreeMap<Id, Project>,
    pub personal: Personal,
    touched_notes: BTreeSet<Id>,
    touched_sessions: BTreeSet<Id>,
    /// The store is past `tiers.in_memory`.
    is_large: bool,
    /// Some of Tier 3 and of the sessions are only in the store.
    is_partial: bool,
    unloaded: usize,
    /// Both are worked out from the notes when first needed, so they can never lag behind them.
    citing: OnceLock<Arc<HashMap<Id, Vec<Id>>>>,
    derived: OnceLock<Arc<Derived>>,
}

struct Derived {
    semantic: Vec<Semantic>,
    profile: Option<Vector>,
}

impl Bank {
    pub fn get(&self, id: Id) -> Option<&Note> {
        self.notes.get(&id).map(Arc::as_ref)
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        self.notes.values().map(Arc::as_ref)
    }

    pub fn live(&self) -> impl Iterator<Item = &Note> {
        self.notes().filter(|note| note.memory.is_live())
    }

    /// The live memories that make up the profile and the semantic memories: in a large store, Tiers 1 and 2.
    pub fn active(&self) -> impl Iterator<Item = &Note> {
        self.live().filter(|note| self.is_active(note.memory.id))
    }

    fn is_active(&self, id: Id) -> bool {
        !self.is_large || tiers::tier(self, id) < tiers::ARCHIVE
    }

    pub fn put(&mut self, note: Note) {
        self.touch(note.memory.id);
        self.notes.insert(note.memory.id, Arc::new(note));
    }

    pub fn remove(&mut self, id: Id) {
        self.touch(id);
        self.notes.remove(&id);
        self.placements.remove(&id);
    }

    fn touch(&mut self, id: Id) {
        (self.citing, self.derived) = Default::default();
        self.touched_notes.insert(id);
    }

    /// The memories that have been changed, placed or removed since the bank was last saved.
    pub fn touched(&self) -> &BTreeSet<Id> {
        &self.touched_notes
    }

    pub fn placements(&self) -> &BTreeMap<Id, Placement> {
        &self.placements
    }

    pub fn place(&mut self, id: Id, placement: Placement) {
        if self.notes.contains_key(&id) && self.placements.get(&id) != Some(&placement) {
            let was_active = self.is_active(id);
            self.placements.insert(id, placement);
            self.touched_notes.insert(id);
            if was_active != self.is_active(id) {
                self.derived.take();
            }
        }
    }

    pub fn update(&mut self, id: Id, change: impl FnOnce(&mut Memory)) {
        if let Some(Note { mut memory, sense, .. }) = self.get(id).cloned() {
            change(&mut memory);
            self.put(Note::new(memory, sense));
        }
    }

    pub fn session(&self, id: Id) -> Option<&SessionNote> {
        self.sessions.get(&id).map(Arc::as_ref)
    }

    pub fn sessions(&self) -> impl Iterator<Item = &SessionNote> {
        self.sessions.values().map(Arc::as_ref)
    }

    pub fn put_session(&mut self, session: Session, topic: Option<Vector>) {
        self.touched_sessions.insert(session.id);
        self.sessions.insert(session.id, Arc::new(SessionNote { session, topic }));
    }

    pub fn update_session(&mut self, id: Id, change: impl FnOnce(&mut SessionNote)) {
        if let Some(note) = self.sessions.get_mut(&id) {
            self.touched_sessions.insert(id);
            change(Arc::make_mut(note));
        }
    }

    pub fn provenance(&self, session: Id) -> Provenance {
        self.sessions.get(&session).map(|note| note.session.provenance).unwrap_or_default()
    }

    /// Oldest first.
    pub fn sessions_in_order(&self) -> Vec<&SessionNote> {
        let mut sessions: Vec<&SessionNote> = self.sessions().collect();
        sessions.sort_by_key(|note| note.session.started.timestamp());
        sessions
    }

    /// The memories that quote a message, were retired by it, or hide part of it.
    pub fn citing(&self, message: Id) -> impl Iterator<Item = &Note> {
        let index = || {
            let mut citing: HashMap<Id, Vec<Id>> = HashMap::with_capacity(self.notes.len());
            for note in self.notes() {
                for source in spans(&note.memory) {
                    let ids = citing.entry(source.message).or_default();
                    ids.extend(Some(note.memory.id).filter(|id| ids.last() != Some(id)));
                }
            }
            Arc::new(citing)
        };
        self.citing.get_or_init(index).get(&message).into_iter().flatten().filter_map(|&id| self.get(id))
    }

    /// The last memory in the chain of those that replaced this one.
    pub fn latest_version<'a>(&'a self, note: &'a Note, stop: impl Fn(&Note) -> bool) -> &'a Note {
        let next = |note: &&'a Note| self.get(note.memory.retired.as_ref().filter(|_| !stop(note))?.successor?);
        std::iter::successors(Some(note), next).take(self.notes.len()).last().unwrap_or(note)
    }

    /// The message with a mark in place of what has been forgotten and, if it is to leave the machine, what is private.
    pub fn redacted(&self, message: &Message, leaves_machine: bool) -> String {
        let hides = |note: &&Note| note.memory.forgotten.is_some() || (note.memory.private && leaves_machine);
        let sources = self.citing(message.id).filter(hides).flat_map(|note| spans(&note.memory));
        let mut hidden: Vec<_> =
            sources.filter(|source| source.message == message.id).map(|source| &source.span).collect();
        hidden.sort_by_key(|span| span.start);
        let (mut text, mut from) = (String::new(), 0);
        for span in hidden {
            if let Some(before) = message.text.get(from..span.start) {
                text += before;
                text += REDACTED;
            }
            from = from.max(span.end);
        }
        text + message.text.get(from..).unwrap_or_default()
    }

    /// Whether the words have been forgotten, so that nothing may be learnt from them.
    pub fn has_forgotten(&self, said: &Source) -> bool {
        let forgotten = self.citing(said.message).filter(|note| note.memory.forgotten.is_some());
        forgotten.flat_map(|note| spans(&note.memory)).any(|source| source.overlaps(said.message, &said.span))
    }

    pub fn semantic(&self) -> &[Semantic] {
        &self.derived().semantic
    }

    pub fn profile_vector(&self) -> Option<&Vector> {
        self.derived().profile.as_ref()
    }

    fn derived(&self) -> &Derived {
        let derive = || Derived { semantic: semantic::aggregate(self), profile: super::profile::embedding(self) };
        self.derived.get_or_init(|| Arc::new(derive()))
    }
}

/// Every span of the archive that shares this memory's standing.
pub fn spans(memory: &Memory) -> impl Iterator<Item = &Source> {
    let ending = memory.retired.iter().flat_map(|retired| &retired.source);
    memory.sources.iter().chain(ending).chain(memory.forgotten.iter().flat_map(|forgotten| &forgotten.echoes))
}
