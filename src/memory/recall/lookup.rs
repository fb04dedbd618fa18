//! In a large store, brings in the part of Tier 3 that a question could need. In a small one there is nothing to do.

use std::borrow::Cow;

use anyhow::Result;
use jiff::ToSpan;

use super::{Query, Recaller, Target, ledger};
use crate::domain::{Id, Message};
use crate::memory::bank::Bank;
use crate::memory::cards::{Tag, day};
use crate::text::dates::Lean;
use crate::text::words::Terms;

/// More of a list than any budget has room for.
const LONGEST_LIST: usize = 150;
const TASTES: usize = 60;
/// The latest entries tell which categories there are.
const LATEST_ENTRIES: usize = 60;
/// The nearest memories, for which what was said in the same breath and what came before are looked up too.
const FOLLOWED: usize = 12;

impl Recaller<'_> {
    /// What is near the query. Gives the nearest.
    pub fn look_up(&self, bank: &mut Cow<Bank>, query: &Query) -> Result<Vec<Id>> {
        if !bank.is_partial() {
            return Ok(Vec::new());
        }
        let (bank, archive, tiers) = (bank.to_mut(), self.archive(), &self.view.settings.tiers);
        if !tiers.enabled {
            return bank.fetch_everything(archive).map(|()| Vec::new());
        }
        let begun = i64::MIN..=self.view.now.instant.as_microsecond();
        bank.fetch_sessions(archive, archive.tagged_within(Tag::Session, begun, tiers.sessions)?)?;
        let subject =
            self.reader.filter(|_| !query.sense.is_blank()).map(|reader| reader.name_subject(&query.sense.subject).0);
        let mut near = bank.fetch_near(archive, &query.sense, &query.terms, subject)?;
        near.truncate(FOLLOWED);
        let sources = near.iter().filter_map(|&id| bank.get(id)?.memory.sources.last());
        for message in sources.map(|source| source.message).collect::<Vec<_>>() {
            bank.fetch_tagged(archive, Tag::Citing(message), FOLLOWED)?;
        }
        Ok(near)
    }

    /// What one step of the plan goes through.
    pub(super) fn look_up_for(&self, bank: &mut Cow<Bank>, target: Target, query: &Query, near: &[Id]) -> Result<()> {
        if !bank.is_partial() {
            return Ok(());
        }
        let (bank, archive, today) = (bank.to_mut(), self.archive(), self.view.now.date);
        match target {
            Target::Ledger => {
                for period in ledger::days_needed(query, self.view) {
                    bank.fetch(
                        archive,
                        archive.tagged_within(Tag::Entry, day(period.first)..=day(period.last), usize::MAX)?,
                    )?;
                }
                bank.fetch(archive, archive.tagged_within(Tag::Entry, i64::MIN..=day(today), LATEST_ENTRIES)?)
            }
            Target::Events => {
                let periods = self.view.calendar(Lean::Future).periods(&query.text);
                let first = periods.iter().map(|period| period.first).min().unwrap_or(today.saturating_sub(30.days()));
                // They are filed by their last day, and the soonest come last.
                let ending = archive.tagged_within(Tag::Event, day(first)..=i64::MAX, usize::MAX)?;
                bank.fetch(archive, ending.into_iter().rev().take(2 * LONGEST_LIST))?;
                bank.fetch_tagged(archive, Tag::Task, LONGEST_LIST)
            }
            Target::Tasks => bank.fetch_tagged(archive, Tag::Task, LONGEST_LIST),
            Target::Documents => bank.fetch_tagged(archive, Tag::Item, usize::MAX),
            Target::Preferences => {
                query
                    .sense
                    .areas
                    .likely()
                    .into_iter()
                    .try_for_each(|area| bank.fetch_tagged(archive, Tag::Taste(area), TASTES))?;
                bank.fetch_tagged(archive, Tag::Constraint, LONGEST_LIST)
            }
            Target::Past => bank.fetch_with_predecessors(archive, near, LONGEST_LIST),
            Target::Profile | Target::Memories | Target::Archive => Ok(()),
        }
    }

    /// What a message has taught, and what has since become of the things that it names.
    pub(super) fn look_up_around(&self, bank: &mut Cow<Bank>, message: &Message) -> Result<()> {
        if !bank.is_partial() {
            return Ok(());
        }
        let (bank, archive) = (bank.to_mut(), self.archive());
        bank.fetch_tagged(archive, Tag::Citing(message.id), usize::MAX)?;
        Terms::of(&message.text)
            .iter()
            .take(FOLLOWED)
            .try_for_each(|term| bank.fetch_tagged(archive, Tag::Word(term), 3))
    }
}
