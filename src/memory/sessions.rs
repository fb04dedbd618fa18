//! Learning from a session: its provisional memories, its review, and learning from imported ones.

use anyhow::{Context, Result, ensure};
use heed::RoTxn;
use jiff::ZonedDateTime;

use super::cards::Tag;
use super::learn::llm::Brief;
use super::learn::{Learner, Review, Study, Transcript, Turn};
use super::{Archive, Memories, settle, tiers};
use crate::domain::{Id, Message, Session, SessionStatus, Source};
use crate::models::reader::Reader;
use crate::models::threads::in_parallel;
use crate::settings::Settings;
use crate::store::Store;

pub const NO_READER: &str =
    "learning needs the embedding model, which is not here yet; it will resume once Tierce can download it";

impl Memories {
    /// Counts a use of each memory that a reply was given, which may promote it.
    pub fn note_used(&mut self, used: &[Id], now: &ZonedDateTime) -> Result<()> {
        let settings = self.settings.clone();
        self.change(None, |bank, store, txn| {
            bank.fetch(Archive(store, txn), used.iter().copied())?;
            tiers::rebalance(bank, used, now.timestamp(), &settings.tiers);
            Ok(())
        })
    }

    pub fn session(&mut self, id: Id) -> Result<Session> {
        let store = self.store()?;
        store.tables.sessions.get(&*store.read()?, id)?.context("that session has no messages")
    }

    /// Those that wait to be learnt from, oldest first.
    pub fn queued(&mut self, limit: usize) -> Result<Vec<Session>> {
        self.looking(|_, archive| {
            let ids = archive.tagged(Tag::Queued, limit)?;
            ids.into_iter().filter_map(|id| archive.0.tables.sessions.get(archive.1, id).transpose()).collect()
        })
    }

    /// Those that wait for a review or for the llm engine, oldest first.
    pub fn unfinished(&mut self) -> Result<Vec<Session>> {
        self.looking(|bank, _| {
            let sessions = bank.sessions_in_order().into_iter().map(|note| &note.session);
            Ok(sessions
                .filter(|session| session.status == SessionStatus::Open || session.awaits_llm)
                .cloned()
                .collect())
        })
    }

    /// Oldest first.
    pub fn sessions_where(&mut self, wanted: impl Fn(&Session) -> bool) -> Result<Vec<Session>> {
        Ok(self
            .bank()?
            .sessions_in_order()
            .into_iter()
            .map(|note| &note.session)
            .filter(|session| wanted(session))
            .cloned()
            .collect())
    }

    /// Reads the sessions on every core.
    pub fn study(&mut self, sessions: &[Session]) -> Result<Vec<(Study, Transcript)>> {
        let (store, reader) = (self.store()?, self.reader.clone().context(NO_READER)?);
        let txn = store.read()?;
        let transcripts = sessions
            .iter()
            .map(|session| Ok((session, store.transcript(&txn, session.id)?)))
            .collect::<Result<Vec<_>>>()?;
        in_parallel(&transcripts, |(session, messages)| {
            let read = |message: &Message| {
                let known = self.turns.get(&message.id).filter(|turn| turn.message.text == message.text);
                known.cloned().map_or_else(|| Turn::read(&reader, message.clone()), Ok)
            };
            study(&reader, session, messages.iter().map(read).collect::<Result<_>>()?, &self.settings)
        })
    }

    pub fn review(&mut self, study: Study) -> Result<Review> {
        let settings = self.settings.clone();
        self.looking(|bank, archive| Learner { archive, settings: &settings }.review(bank, study))
    }

    /// `study` is of the whole session.
    pub fn reopen(&mut self, study: Study) -> Result<Review> {
        let settings = self.settings.clone();
        self.looking(|bank, archive| Learner { archive, settings: &settings }.reopen(bank, study))
    }

    /// The review that the session would get with these settings, from the memories as they stood before it.
    pub fn replay(&mut self, study: Study) -> Result<Review> {
        let settings = self.settings.clone();
        self.looking(|bank, archive| {
            bank.fetch_everything(archive)?;
            super::learn::wind_back(bank, &study);
            Learner { archive, settings: &settings }.review(bank, study)
        })
    }

    /// Learns from the sessions in turn, on a copy of the bank, and shows `watch` the bank after each.
    /// Where a session comes with a verdict, that stands in for the gate.
    pub fn rehearse(
        &mut self,
        studies: Vec<(Study, Option<bool>)>,
        settings: &Settings,
        mut watch: impl FnMut(&super::Bank),
    ) -> Result<()> {
        let reader = self.reader.clone().context(NO_READER)?;
        self.looking(|bank, archive| {
            bank.fetch_everything(archive)?;
            for (study, verdict) in studies {
                let mut review = Learner { archive, settings }.review(bank, study)?;
                if verdict.is_some_and(|keep| keep != review.decision.keep) {
                    review.flip();
                }
                learn(bank, &review, &reader, archive, settings)?;
                tiers::rebalance(bank, &[], review.study.at, &settings.tiers);
                watch(bank);
            }
            Ok(())
        })
    }

    /// What the llm engine is told of the bank, for this session.
    pub fn brief(&mut self, study: &Study, messages: &[Message], settings: &Settings) -> Result<Brief> {
        self.looking(|bank, archive| {
            Learner { archive, settings }.look_up(bank, study)?;
            Ok(Brief::of(bank, study, messages, settings))
        })
    }

    /// With `awaits_llm`, the llm engine's proposals are still to be fetched and offered.
    pub fn accept(&mut self, review: &Review, awaits_llm: bool) -> Result<()> {
        let settings = self.settings.clone();
        let reader = self.reader.clone().context(NO_READER)?;
        let _claim = self.claims.remove(&review.study.session);
        self.turns.retain(|_, turn| turn.message.session != review.study.session);
        self.change(Some("learn from a session"), |bank, store, txn| {
            ensure_still_said(review, Archive(store, txn))?;
            learn(bank, review, &reader, Archive(store, txn), &settings)?;
            bank.update_session(review.study.session, |note| note.session.awaits_llm = awaits_llm);
            settle(bank, Archive(store, txn), review.study.at, &settings)?;
            Ok(())
        })
    }

    /// Learns from each in turn, as the gate decides and with no review, in one transaction.
    pub fn learn_unreviewed(&mut self, studies: Vec<Study>) -> Result<()> {
        let Some(last) = studies.last().map(|study| study.at) else { return Ok(()) };
        let (settings, reader) = (self.settings.clone(), self.reader.clone().context(NO_READER)?);
        self.change(Some("learn from imported sessions"), |bank, store, txn| {
            let archive = Archive(store, txn);
            for study in studies {
                // Another process may have got to it first.
                bank.fetch_sessions(archive, [study.session])?;
                if bank.session(study.session).is_some_and(|note| note.session.status == SessionStatus::Queued) {
                    let review = Learner { archive, settings: &settings }.review(bank, study)?;
                    // If not, it stays queued and is read again.
                    if ensure_still_said(&review, archive).is_ok() {
                        learn(bank, &review, &reader, archive, &settings)?;
                    }
                }
            }
            settle(bank, Archive(store, txn), last, &settings)?;
            Ok(())
        })
    }

    pub fn llm_has_answered(&mut self, session: Id) -> Result<()> {
        self.change(None, |bank, _, _| {
            bank.update_session(session, |note| note.session.awaits_llm = false);
            Ok(())
        })
    }

    pub fn set_summaries(&mut self, summaries: Vec<(Id, String)>) -> Result<()> {
        let settings = self.settings.clone();
        self.change(None, |bank, store, txn| {
            bank.personal.summaries.extend(summaries);
            settle(bank, Archive(store, txn), jiff::Timestamp::now(), &settings)?;
            Ok(())
        })
    }

    /// What was said a minute ago already counts, though nothing is committed before the review.
    pub(super) fn refresh_provisional(&mut self, store: &Store, txn: &RoTxn) -> Result<()> {
        let stamp = (self.generation, store.message_count(txn)?);
        let Some(reader) =
            self.reader.clone().filter(|_| self.provisional.as_ref().is_none_or(|(made_at, _)| *made_at != stamp))
        else {
            return Ok(());
        };
        let mut bank = self.bank.clone();
        for note in self.bank.sessions_in_order().into_iter().filter(|note| note.session.status == SessionStatus::Open)
        {
            let mut turns = Vec::new();
            for message in store.transcript(txn, note.session.id)? {
                let known = self.turns.remove(&message.id).filter(|turn| turn.message.text == message.text);
                let turn = known.map_or_else(|| Turn::read(&reader, message), Ok)?;
                self.turns.insert(turn.message.id, turn.clone());
                turns.push(turn);
            }
            let (study, _) = study(&reader, &note.session, turns, &self.settings)?;
            Learner { archive: Archive(store, txn), settings: &self.settings }
                .apply_provisionally(&mut bank, &study)?;
        }
        self.provisional = Some((stamp, bank));
        Ok(())
    }
}

fn study(reader: &Reader, session: &Session, turns: Vec<Turn>, settings: &Settings) -> Result<(Study, Transcript)> {
    let transcript = Transcript::new(turns, settings.memory.episodes);
    Ok((Study::of(reader, session, &transcript, settings)?, transcript))
}

/// A purge in another process may have taken away what a review was made from.
fn ensure_still_said(review: &Review, archive: Archive) -> Result<()> {
    let messages = archive.0.transcript(archive.1, review.study.session)?;
    let is_there = |source: &Source| {
        messages
            .iter()
            .any(|said| said.id == source.message && said.text.get(source.span.clone()) == Some(&source.quote))
    };
    let mut sources =
        review.items.iter().filter(|item| !item.applied).flat_map(|item| &item.proposal.note.memory.sources);
    let is_deleted =
        archive.session(review.study.session)?.is_none_or(|note| note.session.status == SessionStatus::Purged);
    ensure!(!is_deleted && sources.all(is_there), "some of that session has been erased since; review it again");
    Ok(())
}

fn learn(
    bank: &mut super::Bank,
    review: &Review,
    reader: &Reader,
    archive: Archive,
    settings: &Settings,
) -> Result<()> {
    let learner = Learner { archive, settings };
    for session in learner.accept(bank, review)? {
        let turns = archive.0.transcript(archive.1, session.id)?.into_iter().map(|message| Turn::read(reader, message));
        learner.reclaim(bank, &study(reader, &session, turns.collect::<Result<_>>()?, settings)?.0)?;
    }
    Ok(())
}
