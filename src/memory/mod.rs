//! The facade over learning, recall and tiers. It works without a screen and without a chat model.

pub mod bank;
pub mod browse;
mod clients;
mod conversations;
mod editing;
pub mod heads;
mod journal;
pub mod learn;
mod merging;
pub mod note;
pub mod profile;
pub mod recall;
mod records;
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

use anyhow::{Context, Result};
use heed::{RoTxn, RwTxn};
use jiff::ZonedDateTime;

use self::bank::Bank;
pub use self::conversations::{Given, SessionSummary};
use self::learn::{Archive, Turn};
use self::recall::{Hit, Plan, Question, Recaller, UserState, View};
pub use self::records::{Record, Stored};
pub use self::shaping::Change;
pub use self::upkeep::{Finding, Severity};
use crate::domain::{Id, Message, Project, ProjectStatus};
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
    /// The store's count of commits when the bank was last in step with it.
    generation: Option<u64>,
    /// The bank with unreviewed sessions applied, and the generation and message count that it was made at.
    provisional: Option<((Option<u64>, u32), Bank)>,
    /// Messages of unreviewed sessions, so that each is read only once.
    turns: HashMap<Id, Turn>,
    claims: HashMap<Id, Claim>,
    forest_builder: Option<JoinHandle<Result<()>>>,
}

struct Messages<'a>(&'a Store, &'a RoTxn<'a>);

impl Archive for Messages<'_> {
    fn visit(&self, visit: &mut dyn FnMut(&Message)) -> Result<()> {
        self.0.messages_from(self.1, 0)?.try_for_each(|row| row.map(|(_, message)| visit(&message)))
    }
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
            provisional: None,
            turns: HashMap::new(),
            claims: HashMap::new(),
            forest_builder: None,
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

    /// Closes the store, unless an index is being built in it. The next call reopens it.
    pub fn release(&mut self) {
        if self.forest_builder.is_none() {
            self.store = None;
        }
    }

    /// What has been reviewed and committed, by this process or any other.
    pub fn bank(&mut self) -> Result<&Bank> {
        let store = self.store()?;
        self.refresh(&store, &*store.read()?)?;
        Ok(&self.bank)
    }

    pub fn recall(&mut self, question: &Question, plan: Option<Plan>) -> Result<UserState> {
        self.with_recaller(&question.now, question.leaves_machine, |recaller| recaller.recall(question, plan))
    }

    /// With `leaves_machine`, whatever is private or not to be remembered stays out.
    pub fn search(&mut self, text: &str, now: &ZonedDateTime, limit: usize, leaves_machine: bool) -> Result<Vec<Hit>> {
        self.with_recaller(now, leaves_machine, |recaller| recaller.search_archive(text, limit))
    }

    /// A copy of the bank for a screen to draw from, and how many messages are archived.
    pub fn snapshot(&mut self) -> Result<(Bank, usize)> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        Ok((self.bank.clone(), store.message_count(&txn)? as usize))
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
        let view = View { bank, settings: &self.settings, now: now.into(), leaves_machine };
        let matches = store.embedder(&txn)?.0 == retriever::name(&self.settings.embedding);
        let retriever = self.retriever.as_deref().filter(|_| matches);
        work(&Recaller { view, store: &store, txn: &txn, reader: self.reader.as_deref(), retriever })
    }

    fn store(&mut self) -> Result<Arc<Store>> {
        let store = match self.store.take() {
            Some(store) => store,
            None => Arc::new(Store::open(&self.folder)?),
        };
        Ok(self.store.insert(store).clone())
    }

    fn refresh(&mut self, store: &Store, txn: &RoTxn) -> Result<()> {
        let generation = Some(store.meta(txn, "generation")?.unwrap_or(0));
        if generation != self.generation {
            self.bank = Bank::load(store, txn)
                .context("a record in the store is damaged; restore the data folder from a backup or an export")?;
            self.generation = generation;
        }
        Ok(())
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
        let generation = self.generation.unwrap_or(0) + 1;
        store.set_meta(&mut txn, "generation", &generation)?;
        txn.commit()
            .with_context(|| format!("cannot write to {}; check that the disk has room", self.folder.display()))?;
        (self.bank, self.generation) = (bank, Some(generation));
        Ok(outcome)
    }
}

/// Brings all that depends on the memories back in step with them.
fn settle(bank: &mut Bank, now: jiff::Timestamp, settings: &Settings) {
    for project in bank.projects.values().cloned().collect::<Vec<_>>() {
        // A label is the user's words too.
        if bank.notes().any(|note| {
            note.memory.forgotten.is_some()
                && note.memory.project == Some(project.id)
                && note.memory.value_or_text() == project.label
        }) {
            bank.projects.insert(
                project.id,
                Project { label: "(forgotten)".to_owned(), status: ProjectStatus::Completed, ..project },
            );
        }
    }
    learn::draw_insights(bank);
    tiers::rebalance(bank, &[], now, &settings.tiers);
    if !bank.personal.summaries.is_empty() {
        let wanted: Vec<Id> = bank.semantic().iter().map(|semantic| semantic.id).chain([profile::id(bank)]).collect();
        bank.personal.summaries.retain(|id, _| wanted.contains(id));
    }
}
