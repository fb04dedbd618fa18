//! Messages in the order in which they were stored, and the two ways of finding them.

use std::collections::BTreeMap;

use anyhow::Result;
use heed::{RoTxn, RwTxn};

use super::Store;
use super::trouble::is_lack_of_room;
use super::words::Busy;
use crate::domain::{Id, Message, Vector};
use crate::text::words::Terms;

/// A message's number in this store, counted from 0 without gaps. Both indexes refer to messages by it.
pub type Seq = u32;

/// Newer vectors are scanned exactly until this many have gathered, since every build of the forest is slow.
const FOREST_BATCH: Seq = 4096;
/// The forest ranks by signs alone, so this many of each round's candidates are rescored.
const RESCORED: usize = 500;
/// How many vectors each round visits. A question lies far from every message, and the trees guide it poorly, so the
/// later rounds start from the middle of the best few so far.
const ROUNDS: [usize; 3] = [14_000, 9_000, 9_000];
const BEST_FEW: usize = 10;

impl Store {
    pub fn append(&self, txn: &mut RwTxn, message: &Message) -> Result<Seq> {
        let seq = self.message_count(txn)?;
        self.tables.messages.put(txn, &seq, message)?;
        self.tables.turns.put(txn, &[message.session.as_bytes(), &seq.to_be_bytes()].concat(), &())?;
        Ok(seq)
    }

    /// Takes a message out of its session. Its number stays, with no text, since numbers have no gaps.
    pub fn withdraw(&self, txn: &mut RwTxn, seq: Seq) -> Result<()> {
        let Some(message) = self.message(txn, seq)? else { return Ok(()) };
        self.tables.turns.delete(txn, &[message.session.as_bytes(), &seq.to_be_bytes()].concat())?;
        self.tables.given.set(txn, message.id, None)?;
        self.replace_message(txn, seq, &Message { text: String::new(), name: None, ..message })
    }

    /// Its vector, if it has one yet, becomes a blank that is near nothing.
    pub fn replace_message(&self, txn: &mut RwTxn, seq: Seq, message: &Message) -> Result<()> {
        if let Some(length) = self.tables.message_vectors.get(txn, &seq)?.map(<[u8]>::len) {
            self.tables.message_vectors.put(txn, &seq, &vec![0; length])?;
        }
        Ok(self.tables.messages.put(txn, &seq, message)?)
    }

    pub fn message_count(&self, txn: &RoTxn) -> Result<Seq> {
        Ok(self.tables.messages.len(txn)? as Seq)
    }

    pub fn message(&self, txn: &RoTxn, seq: Seq) -> Result<Option<Message>> {
        Ok(self.tables.messages.get(txn, &seq)?)
    }

    pub fn messages_from<'t>(
        &self,
        txn: &'t RoTxn,
        first: Seq,
    ) -> Result<impl Iterator<Item = Result<(Seq, Message)>> + use<'t>> {
        Ok(self.tables.messages.range(txn, &(first..))?.map(|row| Ok(row?)))
    }

    pub fn turns(&self, txn: &RoTxn, session: Id) -> Result<Vec<Seq>> {
        let seq = |key: &[u8]| key.last_chunk().copied().map_or(0, Seq::from_be_bytes);
        self.tables.turns.prefix_iter(txn, session.as_bytes())?.map(|row| Ok(seq(row?.0))).collect()
    }

    pub fn transcript(&self, txn: &RoTxn, session: Id) -> Result<Vec<Message>> {
        self.turns(txn, session)?.into_iter().filter_map(|seq| self.message(txn, seq).transpose()).collect()
    }

    /// Messages are embedded in order, so this is also the first one that has no vector.
    pub fn vector_count(&self, txn: &RoTxn) -> Result<Seq> {
        Ok(self.tables.message_vectors.len(txn)? as Seq)
    }

    /// The name of the model that made the messages' vectors, and their length.
    pub fn embedder(&self, txn: &RoTxn) -> Result<(String, usize)> {
        Ok(self.meta(txn, "embedder")?.unwrap_or_default())
    }

    /// Drops the vectors of the last model. The forest goes first, so that a crash between the two leaves no mixture.
    pub fn change_embedder(&self, txn: &mut RwTxn, embedder: &(String, usize)) -> Result<()> {
        self.forest.clear().or_else(|_| self.forest.delete())?;
        self.tables.message_vectors.clear(txn)?;
        self.set_meta(txn, "embedder", embedder)
    }

    pub fn set_vector(&self, txn: &mut RwTxn, seq: Seq, vector: &Vector) -> Result<()> {
        Ok(self.tables.message_vectors.put(txn, &seq, vector.as_bytes())?)
    }

    pub fn similarity(&self, txn: &RoTxn, seq: Seq, query: &Vector) -> Result<Option<f32>> {
        Ok(self.tables.message_vectors.get(txn, &seq)?.map(|stored| query.cosine_to_bytes(stored)))
    }

    /// Exact cosines for the forest's candidates and for everything newer than the forest.
    pub fn nearest(&self, txn: &RoTxn, query: &Vector) -> Result<BTreeMap<Seq, f32>> {
        let (mut cosines, mut built, mut start) = (BTreeMap::new(), Seq::MAX, query.clone());
        for visited in ROUNDS {
            // Without the forest the scan below covers everything: slower, and just as right.
            let (held, candidates) = self.forest.search(&start, visited, RESCORED).unwrap_or_default();
            built = built.min(held);
            for seq in candidates {
                cosines.extend(self.similarity(txn, seq, query)?.map(|cosine| (seq, cosine)));
            }
            let Some(middle) = self.middle_of_best(txn, &cosines)? else { break };
            start = middle;
        }
        cosines.extend(self.cosines_from(txn, built, query)?);
        Ok(cosines)
    }

    fn middle_of_best(&self, txn: &RoTxn, cosines: &BTreeMap<Seq, f32>) -> Result<Option<Vector>> {
        let mut ranked: Vec<(&Seq, &f32)> = cosines.iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(a.1));
        let mut best = Vec::new();
        for (seq, _) in ranked.into_iter().take(BEST_FEW) {
            best.extend(self.tables.message_vectors.get(txn, seq)?.map(Vector::from_bytes));
        }
        Ok(Vector::blend(best.iter().map(|vector| (vector, 1.0))))
    }

    pub fn cosines_from(&self, txn: &RoTxn, first: Seq, query: &Vector) -> Result<Vec<(Seq, f32)>> {
        let rows = self.tables.message_vectors.range(txn, &(first..))?;
        rows.map(|row| Ok(row.map(|(seq, stored)| (seq, query.cosine_to_bytes(stored)))?)).collect()
    }

    /// BM25 scores for the terms, best first, among the messages that have been indexed.
    pub fn matching(&self, txn: &RoTxn, terms: &[&str], limit: usize) -> Result<Vec<(Seq, f32)>> {
        self.words.search(terms, limit).or_else(|_| {
            self.words.clear()?;
            self.index_words(txn)?;
            self.words.search(terms, limit)
        })
    }

    /// Every message that has all of the terms, in order, whether or not it has been indexed.
    pub fn messages_with(&self, txn: &RoTxn, terms: &Terms) -> Result<Vec<Message>> {
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let (indexed, holders) = self.words.holding(terms).unwrap_or_default();
        let found = holders.into_iter().filter_map(|seq| self.message(txn, seq).transpose());
        let all = found.chain(self.messages_from(txn, indexed)?.map(|row| Ok(row?.1)));
        all.filter(|row| row.as_ref().map_or(true, |message| terms.is_within(&Terms::of(&message.text)))).collect()
    }

    /// Brings the word index up to date, from the start if it is damaged.
    pub fn index_words(&self, txn: &RoTxn) -> Result<()> {
        let catch_up = || {
            self.words.catch_up(self.message_count(txn)?, |first| self.messages_from(txn, first))?;
            // Counted first, since both only grow.
            let indexed = self.words.count()?;
            anyhow::ensure!(indexed <= self.message_count(&*self.read()?)?, "the word index is of another store");
            Ok(())
        };
        match catch_up() {
            Err(error) if !(error.is::<Busy>() || error.is::<heed::Error>() || is_lack_of_room(&error)) => {
                self.words.clear().and_then(|()| catch_up())
            }
            outcome => outcome,
        }
    }

    /// Before a search. A write to the index takes longer than a recall, so none is made for the asking session alone.
    pub fn index_words_outside(&self, txn: &RoTxn, session: Option<Id>) -> Result<()> {
        let mut behind = self.messages_from(txn, self.words.count().unwrap_or(0))?;
        if session.is_some() && behind.all(|row| row.is_ok_and(|(_, message)| Some(message.session) == session)) {
            return Ok(());
        }
        // On a full disk, what is indexed can still be searched.
        self.index_words(txn).or_else(|error| if is_lack_of_room(&error) { Ok(()) } else { Err(error) })
    }

    /// It has fallen far behind, or is damaged.
    pub fn forest_is_due(&self) -> Result<bool> {
        let (planted, vectors) = (self.forest.count(), self.vector_count(&*self.read()?)?);
        Ok(planted.map_or(true, |planted| planted > vectors || planted + FOREST_BATCH <= vectors))
    }

    /// Slow, but it has an environment of its own and so never holds up a message.
    pub fn grow_forest(&self) -> Result<()> {
        let (planted, txn) = (self.forest.count(), self.read()?);
        let vectors = self.vector_count(&txn)?;
        if !planted.is_ok_and(|planted| planted <= vectors) {
            self.forest.delete()?;
        }
        self.forest.extend(|first| Ok(self.tables.message_vectors.range(&txn, &(first..))?.map(|row| Ok(row?))))
    }

    pub fn stop_growing(&self) {
        self.forest.stop.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// How many messages the word index and the forest hold. Either fails if that index is damaged.
    pub fn index_counts(&self) -> (Result<Seq>, Result<Seq>) {
        (self.words.verify(), self.forest.count())
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_forest_and_the_newer_vectors_are_searched_together() {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut rng) = (Store::open(folder.path()).unwrap(), StdRng::seed_from_u64(1));
        let mut random = || Vector::new(&(0..128).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f32>>());
        let vectors: Vec<Vector> = (0..FOREST_BATCH + 10).map(|_| random()).collect();
        for range in [0..FOREST_BATCH, FOREST_BATCH..FOREST_BATCH + 10] {
            let mut txn = store.write().unwrap();
            range.for_each(|seq| store.set_vector(&mut txn, seq, &vectors[seq as usize]).unwrap());
            txn.commit().unwrap();
            if store.forest_is_due().unwrap() {
                store.grow_forest().unwrap();
            }
        }
        assert_eq!(store.forest.count().unwrap(), FOREST_BATCH);
        for seq in [7, 3000, FOREST_BATCH + 5] {
            let found = store.nearest(&store.read().unwrap(), &vectors[seq as usize]).unwrap();
            assert!(found[&seq] > 0.999 && found.len() <= ROUNDS.len() * RESCORED + 10);
        }
        store.change_embedder(&mut store.write().unwrap(), &("other".to_owned(), 8)).unwrap();
        assert_eq!(store.forest.count().unwrap(), 0);
    }
}
