//! Learning from a session: its provisional memories, its review, and learning from imported ones.

use anyhow::{Context, Result};
use heed::RoTxn;
use jiff::ZonedDateTime;

use super::learn::{Learner, Review, Study, Transcript, Turn};
use super::{Memories, Messages, settle, tiers};
use crate::domain::{Id, Message, Session, SessionStatus};
use crate::models::embedder::in_parallel;
use crate::models::reader::Reader;
use crate::settings::Settings;
use crate::store::Store;

pub const NO_READER: &str =
    "learning needs the embedding model, which is not here yet; it will resume once Tierce can download it";

impl Memories {
    /// Counts a use of each memory that a reply was given, which may promote it.
    pub fn note_used(&mut self, used: &[Id], now: &ZonedDateTime) -> Result<()> {
        let settings = self.settings.clone();
        self.change(None, |bank, _, _| {
            tiers::rebalance(bank, used, now.timestamp(), &settings.tiers);
            Ok(())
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
                self.turns.get(&message.id).cloned().map_or_else(|| Turn::read(&reader, message.clone()), Ok)
            };
            study(&reader, session, messages.iter().map(read).collect::<Result<_>>()?, &self.settings)
        })
    }

    pub fn review(&mut self, study: Study) -> Result<Review> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        Learner { archive: &Messages(&store, &txn), settings: &self.settings }.review(&self.bank, study)
    }

    /// `study` is of the whole session.
    pub fn reopen(&mut self, study: Study) -> Result<Review> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        Learner { archive: &Messages(&store, &txn), settings: &self.settings }.reopen(&self.bank, study)
    }

    /// With `awaits_llm`, the llm engine's proposals are still to be fetched and offered.
    pub fn accept(&mut self, review: &Review, awaits_llm: bool) -> Result<()> {
        let settings = self.settings.clone();
        let reader = self.reader.clone().context(NO_READER)?;
        let _claim = self.claims.remove(&review.study.session);
        self.turns.retain(|_, turn| turn.message.session != review.study.session);
        self.change(Some("learn from a session"), |bank, store, txn| {
            learn(bank, review, &reader, &Messages(store, txn), &settings)?;
            bank.update_session(review.study.session, |note| note.session.awaits_llm = awaits_llm);
            settle(bank, review.study.at, &settings);
            Ok(())
        })
    }

    /// Learns from each in turn, as the gate decides and with no review, in one transaction.
    pub fn learn_unreviewed(&mut self, studies: Vec<Study>) -> Result<()> {
        let Some(last) = studies.last().map(|study| study.at) else { return Ok(()) };
        let (settings, reader) = (self.settings.clone(), self.reader.clone().context(NO_READER)?);
        self.change(Some("learn from imported sessions"), |bank, store, txn| {
            let archive = Messages(store, txn);
            for study in studies {
                // Another process may have got to it first.
                if bank.sessions.get(&study.session).is_some_and(|note| note.session.status == SessionStatus::Queued) {
                    let review = Learner { archive: &archive, settings: &settings }.review(bank, study)?;
                    learn(bank, &review, &reader, &archive, &settings)?;
                }
            }
            settle(bank, last, &settings);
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
        self.change(None, |bank, _, _| {
            bank.personal.summaries.extend(summaries);
            settle(bank, jiff::Timestamp::now(), &settings);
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
                let turn = self.turns.remove(&message.id).map_or_else(|| Turn::read(&reader, message), Ok)?;
                self.turns.insert(turn.message.id, turn.clone());
                turns.push(turn);
            }
            let (study, _) = study(&reader, &note.session, turns, &self.settings)?;
            Learner { archive: &Messages(store, txn), settings: &self.settings }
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

fn learn(
    bank: &mut super::Bank,
    review: &Review,
    reader: &Reader,
    archive: &Messages,
    settings: &Settings,
) -> Result<()> {
    let learner = Learner { archive, settings };
    for session in learner.accept(bank, review)? {
        let turns = archive.0.transcript(archive.1, session.id)?.into_iter().map(|message| Turn::read(reader, message));
        learner.reclaim(bank, &study(reader, &session, turns.collect::<Result<_>>()?, settings)?.0)?;
    }
    Ok(())
}
