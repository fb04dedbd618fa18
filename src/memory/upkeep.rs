//! Work that can lag behind and catch up: vectors, indexes, queued sessions. And the check that nothing is damaged.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::Memories;
use super::note::Note;
use crate::domain::{Id, Message, Provenance, Session, SessionStatus};
use crate::models::embedder::in_parallel;
use crate::models::reader::{Reader, Sense};
use crate::models::retriever;
use crate::store::Store;
use crate::text::{counted, dates};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Ok,
    Warning,
    Damage,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Severity,
    pub detail: String,
}

impl Memories {
    /// Does one slice of whatever is behind, and tells whether there was any. Slices are short, so a message never waits long.
    pub fn catch_up(&mut self) -> Result<bool> {
        if self.reader.is_some() {
            let queued = self.sessions_where(|session| session.status == SessionStatus::Queued)?;
            if self.embed_memories(32)? > 0 {
                return Ok(true);
            }
            if !queued.is_empty() {
                let studies = self.study(&queued[..queued.len().min(4)])?;
                return self.learn_unreviewed(studies.into_iter().map(|(study, _)| study).collect()).map(|()| true);
            }
        }
        // A failing embedding server is reported once, and not after every keystroke.
        if self.embed_messages(16).inspect_err(|_| self.retriever = None)? > 0 {
            return Ok(true);
        }
        let store = self.store()?;
        store.index_words(&*store.read()?)?;
        if self.forest_builder.is_none() && store.forest_is_due()? {
            self.forest_builder = Some(std::thread::spawn(move || store.grow_forest()));
        }
        Ok(false)
    }

    /// Whether the vector index is still being built, waiting for it if asked to.
    pub fn is_building(&mut self, wait: bool) -> Result<bool> {
        if let Some(builder) = self.forest_builder.take_if(|builder| wait || builder.is_finished()) {
            builder
                .join()
                .map_err(|_| anyhow!("building the vector index failed; `tierce doctor --repair` rebuilds it"))??;
        }
        Ok(self.forest_builder.is_some())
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
        let elsewhere = self.settings.embedding.is_elsewhere();
        let text = |message: &Message| match self.bank.provenance(message.session) {
            Provenance::DoNotRemember if elsewhere => String::new(),
            _ if elsewhere => self.bank.redacted(message, true),
            _ => message.text.clone(),
        };
        let texts: Vec<String> = messages.iter().map(|(_, message)| text(message)).collect();
        if texts.is_empty() {
            return Ok(0);
        }
        let vectors = retriever.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        let embedder = (retriever::name(&self.settings.embedding), vectors[0].as_bytes().len());
        anyhow::ensure!(
            vectors.iter().all(|vector| vector.as_bytes().len() == embedder.1),
            "{} gave vectors of different lengths",
            embedder.0
        );
        self.is_building(changed)?;
        let mut txn = store.write()?;
        // The old vectors go only now that the new model has been seen to work.
        if store.embedder(&txn)? != embedder {
            store.change_embedder(&mut txn, &embedder)?;
        }
        if store.vector_count(&txn)? >= first {
            messages
                .iter()
                .zip(&vectors)
                .try_for_each(|((seq, _), vector)| store.set_vector(&mut txn, *seq, vector))?;
        }
        txn.commit()?;
        Ok(vectors.len())
    }

    /// Memories and sessions that were restored, or added with no embedder. Returns how many it embedded.
    pub fn embed_memories(&mut self, limit: usize) -> Result<usize> {
        let Some(reader) = self.reader.clone() else { return Ok(0) };
        let bank = self.bank()?;
        let notes: Vec<Note> = bank.notes().filter(|note| note.sense.is_blank()).take(limit).cloned().collect();
        let unseen =
            bank.sessions.values().filter(|note| note.topic.is_none() && note.session.status == SessionStatus::Done);
        let sessions: Vec<Session> = unseen.take(limit.div_ceil(8)).map(|note| note.session.clone()).collect();
        if notes.is_empty() && sessions.is_empty() {
            return Ok(0);
        }
        let (senses, studies) = (in_parallel(&notes, |note| sense_of(&reader, note))?, self.study(&sessions)?);
        self.change(None, |bank, _, _| {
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

    pub fn rebuild_indexes(&mut self) -> Result<()> {
        self.store()?;
        self.release();
        Store::drop_indexes(&self.folder)?;
        self.catch_up()?;
        self.is_building(true).map(drop)
    }

    /// Checks the records against each other and against the indexes. Changes nothing.
    pub fn examine(&mut self) -> Result<Vec<Finding>> {
        let finding = |check, outcome: Result<(Severity, String)>| {
            let (status, detail) = outcome.unwrap_or_else(|error| (Severity::Damage, format!("{error:#}")));
            Finding { check, status, detail }
        };
        let store = self.store()?;
        let txn = store.read()?;
        let (messages, vectors, (worded, planted)) =
            (store.message_count(&txn)?, store.vector_count(&txn)?, store.index_counts());
        // Read after the indexes, which may have grown meanwhile.
        let latest = store.message_count(&*store.read()?)?;
        let index = |held: Result<u32>, note: &str| {
            let held = held?;
            anyhow::ensure!(
                held <= latest,
                "it holds {held} messages and the store only {latest}; `tierce doctor --repair` rebuilds it"
            );
            Ok((Severity::Ok, format!("{held} of {messages} messages{}", if held < messages { note } else { "" })))
        };
        let embedded = format!("{vectors} of {messages} messages embedded by {}", store.embedder(&txn)?.0);
        let embedded = if self.settings.recall.archive_vectors
            && messages > 0
            && (vectors < messages || self.embedder_has_changed()?)
        {
            (Severity::Warning, format!("{embedded}; `tierce reindex` catches up"))
        } else {
            (Severity::Ok, embedded)
        };
        Ok(vec![
            finding("records", self.refresh(&store, &txn).and_then(|()| self.check_records(&store, &txn))),
            finding("word index", index(worded, "; the rest are added at the next search")),
            finding("vector index", index(planted, "; the rest are scanned exactly")),
            finding("vectors", Ok(embedded)),
        ])
    }

    fn check_records(&self, store: &Store, txn: &heed::RoTxn) -> Result<(Severity, String)> {
        let mut texts: HashMap<Id, Option<String>> =
            self.bank.notes().flat_map(|note| &note.memory.sources).map(|source| (source.message, None)).collect();
        for row in store.messages_from(txn, 0)? {
            let (seq, message) = row?;
            anyhow::ensure!(self.bank.sessions.contains_key(&message.session), "message {seq} belongs to no session");
            texts.entry(message.id).and_modify(|text| *text = Some(message.text));
        }
        let misquotes = |note: &&Note| {
            let is_deleted =
                |id| self.bank.sessions.get(&id).is_some_and(|note| note.session.status == SessionStatus::Purged);
            note.memory.sources.iter().filter(|source| !is_deleted(source.session)).any(|source| {
                texts[&source.message].as_ref().and_then(|text| text.get(source.span.clone())) != Some(&source.quote)
            })
        };
        Ok(match self.bank.notes().find(misquotes) {
            Some(note) => (
                Severity::Warning,
                format!(
                    "memory {} quotes a message that is not in the archive; import the whole export",
                    note.memory.id.short()
                ),
            ),
            None => (
                Severity::Ok,
                format!(
                    "{}, {}",
                    counted(self.bank.sessions.len(), "session", "sessions"),
                    counted(self.bank.notes().count(), "memory", "memories")
                ),
            ),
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
