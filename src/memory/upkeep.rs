//! Work that can lag behind and catch up: vectors, indexes and queued sessions.

use anyhow::{Result, anyhow};
use heed::RwTxn;

use super::bank::Bank;
use super::cards::Tag;
use super::note::Note;
use super::{Archive, Memories};
use crate::domain::{Message, Provenance, Session, Vector};
use crate::models::reader::{Reader, Sense};
use crate::models::retriever::{self, Retriever};
use crate::models::threads::in_parallel;
use crate::store::{Seq, Store};
use crate::text::dates;

impl Memories {
    /// Does one slice of whatever is behind, and tells whether there was any. Slices are short, so a message never waits long.
    pub fn catch_up(&mut self) -> Result<bool> {
        if self.reader.is_some() {
            if self.embed_memories(32)? > 0 {
                return Ok(true);
            }
            let queued = self.queued(4)?;
            if !queued.is_empty() {
                let studies = self.study(&queued)?;
                return self.learn_unreviewed(studies.into_iter().map(|(study, _)| study).collect()).map(|()| true);
            }
        }
        // A failing embedding server is reported once, and not after every keystroke.
        if self.embed_messages(16).inspect_err(|_| self.retriever = None)? > 0 {
            return Ok(true);
        }
        self.index().map(|()| false)
    }

    /// Brings the word index up to date, and starts a build of the vector index if one is due.
    pub fn index(&mut self) -> Result<()> {
        self.index_words()?;
        let store = self.store()?;
        if self.background.is_none() && store.forest_is_due()? {
            self.background = Some(std::thread::spawn(move || store.grow_forest()));
        }
        Ok(())
    }

    pub fn index_words(&mut self) -> Result<()> {
        let store = self.store()?;
        store.index_words(&*store.read()?)
    }

    /// Whether the vector index or a backup is still being made, waiting for it if asked to.
    pub fn is_busy(&mut self, wait: bool) -> Result<bool> {
        if let Some(work) = self.background.take_if(|work| wait || work.is_finished()) {
            work.join().map_err(|_| {
                anyhow!("a backup or a build of the vector index failed; `tierce doctor` looks for the cause")
            })??;
        }
        Ok(self.background.is_some())
    }

    /// Whether the archive's vectors were made by another model than the one that is set now.
    pub fn embedder_has_changed(&mut self) -> Result<bool> {
        let store = self.store()?;
        Ok(store.embedder(&*store.read()?)?.0 != retriever::name(&self.settings.embedding))
    }

    pub fn messages_without_vectors(&mut self) -> Result<usize> {
        let (store, changed) = (self.store()?, self.embedder_has_changed()?);
        let txn = store.read()?;
        let embedded = if changed { 0 } else { store.vector_count(&txn)? };
        Ok(store.message_count(&txn)?.saturating_sub(embedded) as usize * usize::from(self.retriever.is_some()))
    }

    /// Returns how many it embedded. After a change of embedder it starts again from the first message.
    pub fn embed_messages(&mut self, limit: usize) -> Result<usize> {
        let Some(retriever) = self.retriever.clone() else { return Ok(0) };
        let (store, changed) = (self.store()?, self.embedder_has_changed()?);
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        let first = if changed { 0 } else { store.vector_count(&txn)? };
        let messages = store.messages_from(&txn, first)?.take(limit).collect::<Result<Vec<_>>>()?;
        drop(txn);
        if messages.is_empty() {
            return Ok(0);
        }
        let vectors = self.vectors_of(&retriever, &self.bank, &messages)?;
        let embedder = (retriever::name(&self.settings.embedding), vectors[0].as_bytes().len());
        anyhow::ensure!(
            vectors.iter().all(|vector| vector.as_bytes().len() == embedder.1),
            "{} gave vectors of different lengths",
            embedder.0
        );
        self.is_busy(changed)?;
        let mut txn = store.write()?;
        // The old vectors go only now that the new model has been seen to work.
        if store.embedder(&txn)? != embedder {
            store.change_embedder(&mut txn, &embedder)?;
        }
        for ((seq, message), vector) in messages.iter().zip(&vectors) {
            // Another process may have changed the embedder, or withdrawn the message, meanwhile.
            if store.vector_count(&txn)? == *seq
                && store.message(&txn, *seq)?.is_some_and(|now| now.text == message.text)
            {
                store.set_vector(&mut txn, *seq, vector)?;
            }
        }
        store.commit(txn)?;
        Ok(vectors.len())
    }

    /// For messages whose text has changed, if they had a vector.
    pub(super) fn embed_again(
        &self,
        bank: &Bank,
        messages: &[(Seq, Message)],
        store: &Store,
        txn: &mut RwTxn,
    ) -> Result<()> {
        let (name, length) = store.embedder(txn)?;
        let Some(retriever) = self.retriever.as_ref().filter(|_| name == retriever::name(&self.settings.embedding))
        else {
            return Ok(());
        };
        let (embedded, vectors) = (store.vector_count(txn)?, self.vectors_of(retriever, bank, messages)?);
        let mut due = messages
            .iter()
            .zip(vectors)
            .filter(|((seq, _), vector)| *seq < embedded && vector.as_bytes().len() == length);
        due.try_for_each(|((seq, _), vector)| store.set_vector(txn, *seq, &vector))
    }

    fn vectors_of(&self, retriever: &Retriever, bank: &Bank, messages: &[(Seq, Message)]) -> Result<Vec<Vector>> {
        let elsewhere = self.settings.embedding.is_elsewhere();
        let text = |message: &Message| match bank.provenance(message.session) {
            Provenance::DoNotRemember if elsewhere => String::new(),
            _ if elsewhere => bank.redacted(message, true),
            _ => message.text.clone(),
        };
        let texts: Vec<String> = messages.iter().map(|(_, message)| text(message)).collect();
        retriever.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Memories and sessions that were restored, or added with no embedder. Returns how many it embedded.
    pub fn embed_memories(&mut self, limit: usize) -> Result<usize> {
        let Some(reader) = self.reader.clone() else { return Ok(0) };
        let (notes, sessions): (Vec<Note>, Vec<Session>) = self.looking(|_, archive| {
            let (notes, sessions) =
                (archive.tagged(Tag::Unembedded, limit)?, archive.tagged(Tag::NoTopic, limit.div_ceil(8))?);
            let sessions =
                sessions.into_iter().filter_map(|id| archive.0.tables.sessions.get(archive.1, id).transpose());
            Ok((
                notes.into_iter().filter_map(|id| archive.note(id).transpose()).collect::<Result<_>>()?,
                sessions.collect::<Result<_>>()?,
            ))
        })?;
        if notes.is_empty() && sessions.is_empty() {
            return Ok(0);
        }
        let (senses, studies) = (in_parallel(&notes, |note| sense_of(&reader, note))?, self.study(&sessions)?);
        self.change(None, |bank, store, txn| {
            bank.fetch(Archive(store, txn), notes.iter().map(|note| note.memory.id))?;
            bank.fetch_sessions(Archive(store, txn), sessions.iter().map(|session| session.id))?;
            for (old, sense) in notes.iter().zip(senses) {
                let unchanged = bank.get(old.memory.id).filter(|note| note.memory.text == old.memory.text);
                unchanged.map(|note| Note::new(note.memory.clone(), sense)).into_iter().for_each(|note| bank.put(note));
            }
            studies
                .into_iter()
                .for_each(|(study, _)| bank.update_session(study.session, |note| note.topic = Some(study.topic)));
            Ok(notes.len() + sessions.len())
        })
    }
}

/// As it was when the memory was learnt: the subject from the user's own clause, the vector from the memory's text.
fn sense_of(reader: &Reader, note: &Note) -> Result<Sense> {
    let text = reader.embedder.embed(&dates::without_iso(&note.memory.text))?;
    let said = note
        .memory
        .sources
        .first()
        .filter(|_| !note.memory.is_guarded())
        .map_or(&note.memory.text, |source| &source.quote);
    let (subject, mut areas) = reader
        .read_whole(said)?
        .map_or_else(|| (text.clone(), Default::default()), |clause| (clause.sense.subject, clause.sense.areas));
    note.memory.areas.iter().for_each(|&area| areas.0[area as usize] = areas.0[area as usize].max(160));
    Ok(Sense { text, subject, areas })
}
