//! The facade over learning, recall and tiers. It works without a screen and without a chat model.

pub mod bank;
#[cfg(test)]
mod benching;
pub mod browse;
mod cards;
mod checkup;
mod clients;
mod conversations;
mod editing;
pub mod heads;
mod journal;
pub mod learn;
mod merging;
pub mod note;
pub mod profile;
mod purge;
pub mod recall;
mod records;
mod safekeeping;
mod semantic;
mod sessions;
mod shaping;
#[cfg(test)]
mod tests;
pub mod tiers;
mod tuning;
mod upkeep;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;
use heed::{RoTxn, RwTxn};
use jiff::ZonedDateTime;

use self::bank::{Archive, Bank};
pub use self::checkup::{Finding, Severity};
pub use self::conversations::{Given, SessionSummary};
use self::learn::Turn;
pub use self::purge::{Purge, Purged};
use self::recall::{Hit, Plan, Question, Recaller, Trace, UserState, View};
pub use self::records::{Record, Stored};
pub use self::shaping::Change;
use crate::domain::Id;
use crate::models::reader::Reader;
use crate::models::retriever::{self, Retriever};
use crate::settings::Settings;
use crate::store::{Claim, Store};

pub struct Memories {
    folder: PathBuf,
    settings: Arc<Settings>,
    /// Open only while there is work, so that another process can have the store to itself.
    store: Option<Arc<Store>>,
    reader: Option<Arc<Reader>>,
    retriever: Option<Arc<Retriever>>,
    bank: Bank,
    /// In a large store, all of it, for as long as a list needs that.
    whole: Option<Bank>,
    /// The store's mark when the bank was last in step with it. Each change draws a new one at random.
    generation: Option<u64>,
    /// The generation of the last snapshot.
    drawn: Option<u64>,
    /// The bank with unreviewed sessions applied, and the generation and message count that it was made at.
    provisional: Option<((Option<u64>, u32), Bank)>,
    /// Messages of unreviewed sessions, so that each is read only once.
    turns: HashMap<Id, Turn>,
    claims: HashMap<Id, Claim>,
    /// A build of the vector index, or a backup.
    background: Option<JoinHandle<Result<()>>>,
    /// When the bin and the backups were last seen to.
    tidied: Option<jiff::Timestamp>,
}

impl Memories {
    /// Opens nothing yet.
    pub fn new(folder: PathBuf, settings: Arc<Settings>) -> Self {
        Self {
            folder,
            settings,
            store: None,
            reader: None,
            retriever: None,
            bank: Bank::default(),
            generation: None,
            drawn: None,
            provisional: None,
            turns: HashMap::new(),
            claims: HashMap::new(),
            whole: None,
            background: None,
            tidied: None,
        }
    }

    /// Until there is one, nothing is learnt and recall goes by words alone.
    pub fn set_reader(&mut self, reader: Arc<Reader>) {
        self.reader = Some(reader);
        self.provisional = None;
    }

    /// Until there is one, the archive is searched by words alone.
    pub fn set_retriever(&mut self, retriever: Retriever) {
        self.retriever = Some(Arc::new(retriever)).filter(|_| self.settings.recall.archive_vectors);
    }

    /// Closes the store, and ends any work in the background. The next call reopens it.
    pub fn release(&mut self) {
        self.store.take().inspect(|store| store.stop_growing());
        // Whatever it left undone is due again later.
        self.is_busy(true).ok();
    }

    /// Closes the store if another process is waiting for it, or if its map must grow. No transaction may be open.
    pub fn make_way(&mut self) {
        if self.store.as_ref().is_some_and(|store| store.should_close()) {
            self.release();
        }
    }

    /// All that has been reviewed and committed, by this process or any other. In a large store this reads much.
    pub fn bank(&mut self) -> Result<&Bank> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        self.load_whole(Archive(&store, &txn))
    }

    /// Reads what every recall needs, which can be done while the models are still loading.
    pub fn warm_up(&mut self) -> Result<()> {
        self.looking(|_, _| Ok(()))?;
        self.bank.semantic();
        heads::shipped();
        Ok(())
    }

    /// The bank at rest, with these memories too.
    pub fn bank_with(&mut self, ids: &[Id]) -> Result<Bank> {
        self.looking(|bank, archive| bank.fetch(archive, ids.iter().copied()).map(|()| std::mem::take(bank)))
    }

    /// The bank at rest, with the memories that cite a session too.
    pub fn bank_around(&mut self, session: Id) -> Result<Bank> {
        let ids = self.looking(|_, archive| archive.citing_session(session))?;
        self.bank_with(&ids)
    }

    pub fn recall(&mut self, question: &Question, plan: Option<Plan>) -> Result<UserState> {
        self.with_recaller(&question.now, question.leaves_machine, |recaller| recaller.recall(question, plan, None))
    }

    /// Recall, with the score and the fate of each memory that it looked at, and of `also`.
    pub fn explain(&mut self, question: &Question, also: Option<Id>) -> Result<(UserState, Trace)> {
        let mut trace = Trace::including(also);
        let recall = |recaller: &Recaller| recaller.recall(question, None, Some(&mut trace));
        self.with_recaller(&question.now, question.leaves_machine, recall).map(|state| (state, trace))
    }

    /// With `leaves_machine`, whatever is private or not to be remembered stays out.
    pub fn search(&mut self, text: &str, now: &ZonedDateTime, limit: usize, leaves_machine: bool) -> Result<Vec<Hit>> {
        self.with_recaller(now, leaves_machine, |recaller| recaller.search_archive(text, limit, None))
    }

    /// A copy of the bank for a screen to draw from, and how many messages are archived. `None` asks for all of it.
    pub fn snapshot(&mut self, shown: Option<&[Id]>) -> Result<(Bank, usize)> {
        let bank = match shown {
            Some(ids) => self.bank_with(ids).inspect(|_| self.whole = None)?,
            None => self.bank()?.clone(),
        };
        self.drawn = self.generation;
        let store = self.store()?;
        Ok((bank, store.message_count(&*store.read()?)? as usize))
    }

    pub fn changed_since_snapshot(&mut self) -> Result<bool> {
        let store = self.store()?;
        Ok(self.drawn != Some(generation(&store, &*store.read()?)?))
    }

    fn with_recaller<T>(
        &mut self,
        now: &ZonedDateTime,
        leaves_machine: bool,
        work: impl FnOnce(&Recaller) -> Result<T>,
    ) -> Result<T> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        self.refresh_provisional(&store, &txn)?;
        let bank = self.provisional.as_ref().map_or(&self.bank, |(_, bank)| bank);
        // Worked out here, where they are kept, and not anew in each copy that a recall makes.
        bank.semantic();
        let view = View { bank, settings: &self.settings, now: now.into(), leaves_machine };
        let matches = store.embedder(&txn)?.0 == retriever::name(&self.settings.embedding);
        let retriever = self.retriever.as_deref().filter(|_| matches);
        work(&Recaller { view, store: &store, txn: &txn, reader: self.reader.as_deref(), retriever })
    }

    fn store(&mut self) -> Result<Arc<Store>> {
        // While a caller further up holds the store, it cannot be opened again.
        if self.store.as_ref().is_some_and(|store| Arc::strong_count(store) == 1) {
            self.make_way();
        }
        let store = match self.store.take() {
            Some(store) => store,
            None => Arc::new(Store::open(&self.folder).and_then(|store| self.catalogued(store))?),
        };
        Ok(self.store.insert(store).clone())
    }

    fn catalogued(&self, store: Store) -> Result<Store> {
        if store.meta(&*store.read()?, "catalogue")? != Some(cards::VERSION) {
            let mut txn = store.write()?;
            cards::refile(&self.whole_of(Archive(&store, &txn))?, &store, &mut txn)?;
            store.commit(txn)?;
        }
        Ok(store)
    }

    fn refresh(&mut self, store: &Store, txn: &RoTxn) -> Result<()> {
        let generation = Some(generation(store, txn)?);
        if generation != self.generation {
            self.bank = Bank::load(Archive(store, txn), &self.settings.tiers)?;
            (self.generation, self.whole) = (generation, None);
        }
        Ok(())
    }

    fn load_whole(&mut self, archive: Archive) -> Result<&Bank> {
        if self.bank.is_partial() && self.whole.is_none() {
            let mut whole = self.bank.clone();
            whole.fetch_everything(archive)?;
            self.whole = Some(whole);
        }
        Ok(self.whole.as_ref().unwrap_or(&self.bank))
    }

    /// Straight from the store, and kept nowhere.
    fn whole_of(&self, archive: Archive) -> Result<Bank> {
        let mut bank = Bank::load(archive, &self.settings.tiers)?;
        bank.fetch_everything(archive).map(|()| bank)
    }

    /// Work on a copy of the bank that is thrown away.
    fn looking<T>(&mut self, work: impl FnOnce(&mut Bank, Archive) -> Result<T>) -> Result<T> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        work(&mut self.bank.clone(), Archive(&store, &txn))
    }

    /// One transaction. With a label, what it does to memories can be undone.
    fn change<T>(
        &mut self,
        label: Option<&str>,
        work: impl FnOnce(&mut Bank, &Store, &mut RwTxn) -> Result<T>,
    ) -> Result<T> {
        let store = self.store()?;
        let mut txn = store.write()?;
        self.refresh(&store, &txn)?;
        let mut bank = self.bank.clone();
        let outcome = work(&mut bank, &store, &mut txn)?;
        bank.save(&self.bank, label, &store, &mut txn)?;
        let generation: u64 = rand::random();
        store.set_meta(&mut txn, "generation", &generation)?;
        let mut whole = self.whole.take();
        whole.iter_mut().for_each(|whole| whole.absorb(&bank));
        let bank = bank.at_rest(Archive(&store, &txn), &self.settings.tiers)?;
        store.commit(txn)?;
        (self.bank, self.whole, self.generation) = (bank, whole, Some(generation));
        Ok(outcome)
    }
}

fn generation(store: &Store, txn: &RoTxn) -> Result<u64> {
    Ok(store.meta(txn, "generation")?.unwrap_or(0))
}

/// Brings all that depends on the memories back in step with them.
fn settle(bank: &mut Bank, archive: Archive, now: jiff::Timestamp, settings: &Settings) -> Result<()> {
    learn::hide_forgotten_labels(bank);
    learn::draw_insights(bank, archive)?;
    tiers::rebalance(bank, &[], now, &settings.tiers);
    if !bank.personal.summaries.is_empty() {
        let wanted: Vec<Id> = bank.semantic().iter().map(|semantic| semantic.id).chain([profile::id(bank)]).collect();
        bank.personal.summaries.retain(|id, _| wanted.contains(id));
    }
    Ok(())
}
