//! What a bank holds. In a small store that is everything. In a large one it is Tiers 1 and 2 and what is watched, and
//! each piece of work first looks up whatever else may bear on it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use heed::RoTxn;

use super::{Bank, SessionNote};
use crate::domain::{Id, Vector};
use crate::memory::cards::{self, Tag};
use crate::memory::note::Note;
use crate::models::reader::Sense;
use crate::settings;
use crate::store::Store;
use crate::text::words::Terms;

pub const ALWAYS: RangeInclusive<i64> = i64::MIN..=i64::MAX;
/// Signs are a rough guide, so this many are compared exactly to find the nearest.
const RESCORED: usize = 400;
const NEAREST: usize = 32;
/// For each word and for a subject: the newest that have it, and those nearest in meaning among many more.
const NEWEST: usize = 6;
const HOLDERS_RESCORED: usize = 100;
const MOST_TERMS: usize = 10;

/// The store, as one transaction sees it.
#[derive(Clone, Copy)]
pub struct Archive<'a>(pub &'a Store, pub &'a RoTxn<'a>);

impl Archive<'_> {
    pub fn note(self, id: Id) -> Result<Option<Note>> {
        let Some(memory) = self.0.tables.memories.get(self.1, id)? else { return Ok(None) };
        Ok(Some(Note::new(
            memory,
            Sense::from_bytes(self.0.tables.senses.get(self.1, id.as_bytes())?.unwrap_or_default()),
        )))
    }

    pub fn session(self, id: Id) -> Result<Option<SessionNote>> {
        let Some(session) = self.0.tables.sessions.get(self.1, id)? else { return Ok(None) };
        Ok(Some(SessionNote {
            session,
            topic: self.0.tables.senses.get(self.1, id.as_bytes())?.map(Vector::from_bytes),
        }))
    }

    /// The last `limit`, the last first.
    pub fn tagged(self, tag: Tag, limit: usize) -> Result<Vec<Id>> {
        self.tagged_within(tag, ALWAYS, limit)
    }

    pub fn tagged_within(self, tag: Tag, orders: RangeInclusive<i64>, limit: usize) -> Result<Vec<Id>> {
        self.0.filed(self.1, &tag.name(), orders, limit)
    }

    /// The memories that cite one of the session's messages, and at times one more.
    pub fn citing_session(self, session: Id) -> Result<Vec<Id>> {
        let messages = self.0.transcript(self.1, session)?;
        let citing = messages.iter().map(|message| self.tagged(Tag::Citing(message.id), usize::MAX));
        Ok(citing.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The `limit` of these memories that are closest to a direction.
    fn closest(self, mut ids: Vec<Id>, direction: &Vector, limit: usize) -> Result<Vec<Id>> {
        // In the table's order, neighbours share the pages that lead to them.
        ids.sort_unstable();
        let mut scored = Vec::with_capacity(ids.len());
        for id in ids {
            let stored = self.0.tables.senses.get(self.1, id.as_bytes())?.unwrap_or_default();
            let vectors = stored.chunks_exact(crate::domain::DIMENSIONS);
            scored.push((vectors.map(|vector| direction.cosine_to_bytes(vector)).sum::<f32>(), id));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        Ok(scored.into_iter().take(limit).map(|(_, id)| id).collect())
    }
}

impl Bank {
    pub fn load(archive: Archive, settings: &settings::Tiers) -> Result<Self> {
        let projects = archive.0.tables.projects.all(archive.1)?.into_iter().collect();
        let personal = archive.0.meta(archive.1, "personal")?.unwrap_or_default();
        Self { projects, personal, is_partial: true, ..Self::default() }.at_rest(archive, settings)
    }

    /// Once it has been saved: without what was looked up for one piece of work, so that no result depends on that.
    pub fn at_rest(self, archive: Archive, settings: &settings::Tiers) -> Result<Self> {
        let Archive(Store { tables, .. }, txn) = archive;
        let memories = tables.memories.count(txn)?;
        let is_large = memories + tables.sessions.count(txn)? > settings.in_memory;
        let mut bank = Self { touched_notes: BTreeSet::new(), touched_sessions: BTreeSet::new(), is_large, ..self };
        if !is_large {
            return bank.fetch_everything(archive).map(|()| bank);
        }
        let resident = [archive.tagged(Tag::Active, usize::MAX)?, archive.tagged(Tag::Watched, usize::MAX)?].concat();
        let resident: BTreeSet<Id> = resident.into_iter().collect();
        if !bank.notes.keys().eq(&resident) {
            bank.notes.retain(|id, _| resident.contains(id));
            bank.placements.retain(|id, _| resident.contains(id));
            (bank.citing, bank.derived) = Default::default();
        }
        (bank.is_partial, bank.unloaded) = (true, memories.saturating_sub(bank.notes.len()));
        bank.fetch(archive, resident)?;
        let sessions =
            [archive.tagged(Tag::WatchedSession, usize::MAX)?, archive.tagged(Tag::Session, settings.sessions)?]
                .concat();
        let sessions: BTreeSet<Id> = sessions.into_iter().collect();
        bank.sessions.retain(|id, _| sessions.contains(id));
        bank.fetch_sessions(archive, sessions).map(|()| bank)
    }

    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// How many memories of Tier 3 are only in the store.
    pub fn unloaded(&self) -> usize {
        self.unloaded
    }

    pub fn fetch_everything(&mut self, archive: Archive) -> Result<()> {
        if self.is_partial {
            self.fetch(archive, archive.0.tables.memories.ids(archive.1)?)?;
            self.fetch_sessions(archive, archive.0.tables.sessions.ids(archive.1)?)?;
            self.is_partial = false;
        }
        Ok(())
    }

    /// What has been changed or removed in this bank stays so.
    pub fn fetch(&mut self, archive: Archive, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        for id in ids {
            if self.is_partial && !self.notes.contains_key(&id) && !self.touched_notes.contains(&id) {
                let Some(note) = archive.note(id)? else { continue };
                self.placements
                    .extend(archive.0.tables.placements.get(archive.1, id)?.map(|placement| (id, placement)));
                if self.is_active(id) {
                    self.derived.take();
                }
                self.citing.take();
                self.notes.insert(id, Arc::new(note));
                self.unloaded = self.unloaded.saturating_sub(1);
            }
        }
        Ok(())
    }

    pub fn fetch_sessions(&mut self, archive: Archive, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        for id in ids {
            if self.is_partial && !self.sessions.contains_key(&id) {
                self.sessions.extend(archive.session(id)?.map(|note| (id, Arc::new(note))));
            }
        }
        Ok(())
    }

    pub fn fetch_tagged(&mut self, archive: Archive, tag: Tag, limit: usize) -> Result<()> {
        if self.is_partial { self.fetch(archive, archive.tagged(tag, limit)?) } else { Ok(()) }
    }

    /// The memories, and every version that came after each.
    pub fn fetch_with_successors(&mut self, archive: Archive, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        let (mut waiting, mut seen) = (ids.into_iter().collect::<Vec<_>>(), BTreeSet::new());
        while let Some(id) = waiting.pop().filter(|_| self.is_partial) {
            self.fetch(archive, [id])?;
            waiting.extend(
                self.get(id).filter(|_| seen.insert(id)).and_then(|note| note.memory.retired.as_ref()?.successor),
            );
        }
        Ok(())
    }

    /// The memories, and up to `limit` of the versions that came before them.
    pub fn fetch_with_predecessors(&mut self, archive: Archive, ids: &[Id], limit: usize) -> Result<()> {
        let (mut found, mut next) = (ids.to_vec(), 0);
        while self.is_partial && next < found.len() && found.len() - ids.len() < limit {
            let earlier = archive.tagged(Tag::ReplacedBy(found[next]), limit)?;
            found.extend(earlier.into_iter().filter(|id| !found.contains(id)).collect::<Vec<_>>());
            next += 1;
        }
        self.fetch(archive, found)
    }

    /// Whatever is near a text in meaning, has one of its words, or is on its subject. Gives their ids.
    pub fn fetch_near(
        &mut self,
        archive: Archive,
        sense: &Sense,
        terms: &Terms,
        subject: Option<&str>,
    ) -> Result<Vec<Id>> {
        if !self.is_partial {
            return Ok(Vec::new());
        }
        let (direction, mut found) = (cards::direction(sense), Vec::new());
        if let Some(direction) = &direction {
            found = archive.closest(archive.0.alike(archive.1, direction, RESCORED)?, direction, NEAREST)?;
        }
        for tag in terms.iter().take(MOST_TERMS).map(|term| Tag::Word(term)).chain(subject.map(Tag::Subject)) {
            let mut holders = archive.tagged(tag, HOLDERS_RESCORED)?;
            let older = holders.split_off(holders.len().min(NEWEST));
            found.extend(holders);
            found.extend(
                direction.as_ref().map_or(Ok(older.clone()), |direction| archive.closest(older, direction, NEWEST))?,
            );
        }
        self.fetch_with_successors(archive, found.iter().copied()).map(|()| found)
    }

    /// Takes over what has changed in another bank of the same store.
    pub fn absorb(&mut self, changed: &Self) {
        for &id in &changed.touched_notes {
            self.notes.remove(&id);
            self.placements.remove(&id);
            self.notes.extend(changed.notes.get(&id).map(|note| (id, note.clone())));
            self.placements.extend(changed.placements.get(&id).map(|placement| (id, placement.clone())));
            (self.citing, self.derived) = Default::default();
        }
        self.sessions
            .extend(changed.touched_sessions.iter().filter_map(|id| Some((*id, changed.sessions.get(id)?.clone()))));
        (self.projects, self.personal) = (changed.projects.clone(), changed.personal.clone());
    }
}
