//! Off the disk. The words are taken out of every record, and the store is then written anew.

mod cuts;
mod erasure;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use self::erasure::Erasure;
use super::bank::Bank;
use super::editing::GONE;
use super::note::Note;
use super::{Archive, Memories, learn, settle};
use crate::domain::{Id, Message};
use crate::store::Store;
use crate::text::counted;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purge {
    /// With their earlier versions, their sentences and whatever repeats them.
    Memories(Vec<Id>),
    /// With the memories that rest on it alone.
    Session(Id),
    Bin,
    /// What went to the bin before then. Nobody is watching, so its names and key words stay in other messages.
    Expired {
        before: Timestamp,
    },
    Everything,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Purged {
    pub memories: usize,
    /// How many were erased or had words taken out.
    pub messages: usize,
    /// Other memories that name the same thing, and were left.
    pub related: Vec<Id>,
    /// How many messages were left because a key word is too common in them to be taken out.
    pub mentions: usize,
}

impl Purged {
    pub fn describe(&self) -> String {
        format!(
            "{} and the words in {}",
            counted(self.memories, "memory", "memories"),
            counted(self.messages, "message", "messages")
        )
    }
}

impl Memories {
    /// Waits for every other process to let go of the store. The indexes and the automatic backups start again.
    pub fn purge(&mut self, what: &Purge) -> Result<Purged> {
        let _claim = if let Purge::Session(session) = what { Some(self.claim_for_good(*session)?) } else { None };
        self.release();
        self.turns.clear();
        if *what == Purge::Everything {
            return Store::erase(&self.folder).map(|()| Purged::default());
        }
        let had_backups = !self.backups().is_empty();
        let purged = Store::rewrite(&self.folder, |store, txn| {
            let old = self.whole_of(Archive(store, txn))?;
            let mut bank = old.clone();
            let (doomed, lost) = condemn(what, &mut bank, store, txn)?;
            let is_thorough = !matches!(what, Purge::Expired { .. });
            let (purged, changed) = Erasure::new(&bank, &doomed, &lost, is_thorough).run(&mut bank, store, txn)?;
            // With no model at hand they stay blank, and those messages are found by their words alone.
            self.embed_again(&bank, &changed, store, txn).ok();
            settle(&mut bank, Archive(store, txn), Timestamp::now(), &self.settings)?;
            bank.save(&old, None, store, txn)?;
            store.set_meta(txn, "generation", &rand::random::<u64>())?;
            Ok(purged)
        })?;
        if had_backups {
            // The purge is done whatever comes of this, and the next backup is due at once if it fails.
            self.back_up(None).ok();
        }
        Ok(purged)
    }
}

/// Bins what is to go, which finds its echoes. Gives those memories, and the messages of a session that goes whole.
fn condemn(
    what: &Purge,
    bank: &mut Bank,
    store: &Store,
    txn: &mut heed::RwTxn,
) -> Result<(BTreeSet<Id>, Vec<Message>)> {
    let (now, mut lost) = (Timestamp::now(), Vec::new());
    let those = |bank: &Bank, test: &dyn Fn(&Note) -> bool| -> BTreeSet<Id> {
        bank.notes().filter(|note| test(note)).map(|note| note.memory.id).collect()
    };
    let binned_before =
        |time| move |note: &Note| note.memory.forgotten.as_ref().is_some_and(|forgotten| forgotten.at < time);
    let doomed = match what {
        Purge::Memories(ids) => {
            ensure!(ids.iter().all(|&id| bank.get(id).is_some()), GONE);
            let is_named = |note: &Note| ids.contains(&note.memory.id);
            let versions = those(bank, &|note| is_named(bank.latest_version(note, is_named)));
            let named: Vec<&Note> = versions.iter().filter_map(|&id| bank.get(id)).collect();
            those(bank, &|note| versions.contains(&note.memory.id) || named.iter().any(|other| is_twin(note, other)))
        }
        Purge::Session(session) => {
            lost = store.transcript(txn, *session)?;
            let sources =
                |note: &Note| note.memory.sources.iter().map(|source| source.session).collect::<BTreeSet<_>>();
            those(bank, &|note| sources(note).into_iter().eq([*session]))
        }
        Purge::Expired { before } => return Ok((those(bank, &binned_before(*before)), lost)),
        Purge::Bin | Purge::Everything => those(bank, &binned_before(Timestamp::MAX)),
    };
    for &id in &doomed {
        let Some(memory) = bank.get(id).map(|note| note.memory.clone()) else { continue };
        // A reply may have repeated it since it was binned.
        let mut echoes = learn::echoes(Archive(store, txn), &memory)?;
        echoes.extend(memory.forgotten.into_iter().flat_map(|forgotten| forgotten.echoes));
        bank.update(id, |memory| memory.forgotten = Some(crate::domain::Forgetting { at: now, echoes }));
    }
    if let Purge::Session(session) = what {
        super::conversations::delete(bank, store, txn, *session)?;
    }
    Ok((doomed, lost))
}

/// It was drawn from the very same words, and names the same thing.
fn is_twin(note: &Note, of: &Note) -> bool {
    let is_shared =
        |own: &crate::domain::Source| of.memory.sources.iter().any(|theirs| own.overlaps(theirs.message, &theirs.span));
    !note.memory.sources.is_empty()
        && note.memory.sources.iter().all(is_shared)
        && of.key_or_terms().is_within(&note.terms)
}
