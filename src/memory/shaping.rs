//! What the user does to memories without rewording them. Each step is logged and can be undone.

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::bank::Bank;
use super::editing::GONE;
use super::learn::{self, Intent, Learner};
use super::note::Note;
use super::{Archive, Memories, settle};
use crate::domain::{Form, Id, Kind, Memory, Origin, Outcome, Retirement};
use crate::models::reader::Sense;
use crate::text::{counted, shorten};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Pin(bool),
    Private(bool),
    Kind(Kind),
    /// `None` leaves it to its priority again.
    Tier(Option<u8>),
    /// It no longer holds: a task is done, an event is off.
    Retire,
    /// To the bin, along with its sentences and the replies that echoed it.
    Forget,
    /// Out of the bin or, if it is not there, out of retirement.
    Restore,
    /// The user has seen what a client did to it.
    Approve,
    /// All of them into the newest.
    Merge,
}

impl Change {
    fn label(self, those: &str) -> String {
        match self {
            Self::Pin(true) => format!("pin {those}"),
            Self::Pin(false) => format!("unpin {those}"),
            Self::Private(true) => format!("make {those} private"),
            Self::Private(false) => format!("make {those} not private"),
            Self::Kind(kind) => format!("file {those} as {kind}"),
            Self::Tier(Some(tier)) => format!("move {those} to Tier {tier}"),
            Self::Tier(None) => format!("let priority place {those}"),
            Self::Retire => format!("retire {those}"),
            Self::Forget => format!("forget {those}"),
            Self::Restore => format!("restore {those}"),
            Self::Approve => format!("approve {those}"),
            Self::Merge => format!("merge {those}"),
        }
    }
}

impl Memories {
    /// One undoable step, however many memories it covers. Says in words what it was.
    pub fn apply(&mut self, change: Change, ids: &[Id]) -> Result<String> {
        let those = match ids {
            [only] => format!("\"{}\"", shorten(&self.get(*only)?.text, 50)),
            several => counted(several.len(), "memory", "memories"),
        };
        let (now, label) = (Timestamp::now(), change.label(&those));
        self.alter(&label, ids, |bank, archive| {
            let mut each = |change: &dyn Fn(&mut Memory)| ids.iter().for_each(|&id| bank.update(id, change));
            match change {
                Change::Pin(pinned) => each(&|memory| (memory.pinned, memory.chosen_tier) = (pinned, None)),
                Change::Private(private) => each(&|memory| memory.private = private),
                Change::Kind(kind) => each(&|memory| (memory.kind, memory.origin) = (kind, Origin::Edited)),
                Change::Tier(tier) => each(&|memory| {
                    (memory.chosen_tier, memory.pinned) = (tier, memory.pinned && tier.is_none_or(|tier| tier == 1))
                }),
                Change::Retire => each(&|memory| retire(memory, now)),
                Change::Approve => {}
                Change::Forget => ids.iter().try_for_each(|&id| learn::bin(bank, archive, id, now))?,
                Change::Restore => ids.iter().try_for_each(|&id| restore(bank, id))?,
                Change::Merge => merge(bank, ids, now)?,
            }
            Ok(())
        })?;
        Ok(label)
    }

    /// Forgets whatever is about the topic, in memories and in the archive, and gives the texts of those memories.
    pub fn forget_about(&mut self, topic: &str, now: &ZonedDateTime) -> Result<Vec<String>> {
        let Note { memory, sense, .. } = self.understand(topic, now)?.note;
        let memory = Memory {
            form: Form::Statement,
            value: Some(memory.text.clone()),
            text: format!("Forget {}", memory.text),
            ..memory
        };
        let request = learn::Proposal::plain(Intent::Forget, Note::new(memory, sense));
        ensure!(!request.note.key.is_empty(), "name what to forget, such as a person or a subject");
        let settings = self.settings.clone();
        self.change(Some("forget a topic"), |bank, store, txn| {
            Learner { archive: Archive(store, txn), settings: &settings }.consolidate(bank, &[&request], None)?;
            settle(bank, Archive(store, txn), now.timestamp(), &settings)?;
            let binned =
                bank.touched().iter().filter(|&&id| bank.get(id).is_some_and(|note| note.memory.forgotten.is_some()));
            let before =
                binned.filter_map(|&id| store.tables.memories.get(txn, id).transpose()).collect::<Result<Vec<_>>>()?;
            Ok(before.into_iter().filter(Memory::is_live).map(|memory| memory.text).collect())
        })
    }

    pub(super) fn alter(
        &mut self,
        label: &str,
        ids: &[Id],
        work: impl FnOnce(&mut Bank, Archive) -> Result<()>,
    ) -> Result<()> {
        let (settings, now) = (self.settings.clone(), Timestamp::now());
        self.change(Some(label), |bank, store, txn| {
            bank.fetch_with_predecessors(Archive(store, txn), ids, usize::MAX)?;
            ensure!(ids.iter().all(|&id| bank.get(id).is_some()), GONE);
            ids.iter().for_each(|&id| bank.update(id, |memory| memory.unreviewed_from = None));
            work(bank, Archive(store, txn))?;
            ids.iter().for_each(|&id| bank.update(id, |memory| memory.changed = Some(now)));
            settle(bank, Archive(store, txn), now, &settings)?;
            Ok(())
        })
    }
}

fn retire(memory: &mut Memory, at: Timestamp) {
    let how = match memory.form {
        Form::Task { .. } => Outcome::Done,
        Form::Event { .. } => Outcome::Cancelled,
        Form::Entry { .. } => Outcome::Corrected,
        _ => Outcome::Ended,
    };
    memory.retired.get_or_insert(Retirement { at, how, successor: None, source: None });
}

/// Out of the bin with the earlier versions that went in at the same moment.
fn restore(bank: &mut Bank, id: Id) -> Result<()> {
    let binned = |memory: &Memory| memory.forgotten.as_ref().map(|forgotten| forgotten.at);
    let memory = &bank.get(id).context(GONE)?.memory;
    let Some(at) = binned(memory) else {
        let has_expired = memory.form == Form::Statement && memory.expires.is_some();
        ensure!(memory.retired.is_some() || has_expired, "that memory is neither in the bin nor retired");
        bank.update(id, |memory| (memory.retired, memory.expires) = (None, memory.expires.filter(|_| !has_expired)));
        return Ok(());
    };
    let versions = bank.notes().filter(|note| {
        binned(&note.memory) == Some(at) && bank.latest_version(note, |version| version.memory.id == id).memory.id == id
    });
    for id in versions.map(|note| note.memory.id).collect::<Vec<_>>() {
        bank.update(id, |memory| memory.forgotten = None);
    }
    Ok(())
}

/// The newest takes the others' sources, and whatever they say that it does not.
fn merge(bank: &mut Bank, ids: &[Id], at: Timestamp) -> Result<()> {
    let mut notes: Vec<Note> =
        ids.iter().filter_map(|&id| bank.get(id)).filter(|note| note.memory.is_live()).cloned().collect();
    notes.sort_by_key(|note| note.memory.learnt);
    let mut host = notes.pop().filter(|_| !notes.is_empty()).context("a merge needs two or more current memories")?;
    for other in notes {
        let (mut memory, mut sense) = (host.memory, host.sense);
        // An entry's text is its figure, which a merge of duplicates must not double.
        if !other.terms.is_within(&host.terms) && !matches!(memory.form, Form::Entry { .. } | Form::Goal { .. }) {
            (memory.text, sense) = (format!("{}; {}", other.memory.text, memory.text), Sense::blank());
        }
        memory.sources.extend(other.memory.sources);
        memory.importance = memory.importance.max(other.memory.importance);
        (memory.private, memory.pinned) =
            (memory.private || other.memory.private, memory.pinned || other.memory.pinned);
        let merged = Retirement { at, how: Outcome::Merged, successor: Some(memory.id), source: None };
        bank.update(other.memory.id, |other| other.retired = Some(merged));
        host = Note::new(Memory { origin: Origin::Edited, ..memory }, sense);
    }
    bank.put(host);
    Ok(())
}
