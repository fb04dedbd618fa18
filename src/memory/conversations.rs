//! Sessions as conversations: their messages, names, and what each reply was given.

use anyhow::{Context, Result, bail, ensure};
use heed::RwTxn;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::bank::Bank;
use super::cards::Tag;
use super::note::Note;
use super::recall::UserState;
use super::{Archive, Memories, learn, settle};
use crate::domain::{Forgetting, Id, Message, Role, Session, SessionStatus};
use crate::store::{Claim, Store};
use crate::text::words::Terms;
use crate::text::{one_line, shorten};

/// All that is needed, beside the messages before it, to rebuild the prompt of a reply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Given {
    pub state: UserState,
    pub system: String,
    /// How many of the earliest messages did not fit the context.
    pub left_out: usize,
    /// Private sentences were taken out of the earlier messages.
    pub leaves_machine: bool,
}

#[derive(Clone, Debug)]
pub struct SessionSummary {
    pub session: Session,
    /// Its name, or else its first words.
    pub title: String,
    pub messages: usize,
}

impl Memories {
    /// Puts a message on disk. The session is created with its first one.
    pub fn record(&mut self, message: &Message, status: SessionStatus, given: Option<&Given>) -> Result<()> {
        message.ensure_fits()?;
        self.change(None, |bank, store, txn| {
            bank.fetch_sessions(Archive(store, txn), [message.session])?;
            if bank.session(message.session).is_none() {
                bank.put_session(Session::new(message.session, message.at.clone(), status), None);
            }
            // Another window may have reviewed it meanwhile.
            bank.update_session(message.session, |note| note.session.status = status);
            store.tables.given.set(txn, message.id, given.map(serde_json::to_value).transpose()?.as_ref())?;
            store.append(txn, message).map(drop)
        })
    }

    /// Without what has been forgotten or, if it is to leave the machine, what is private.
    pub fn transcript(&mut self, session: Id, leaves_machine: bool) -> Result<Vec<Message>> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        let redacted = |message: Message| Message { text: self.bank.redacted(&message, leaves_machine), ..message };
        Ok(store.transcript(&txn, session)?.into_iter().map(redacted).collect())
    }

    /// What a reply was given, without the lines that have been forgotten since.
    pub fn given(&mut self, reply: Id) -> Result<Option<Given>> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        let Some(mut given) = store.tables.given.get(&txn, reply)?.map(serde_json::from_value::<Given>).transpose()?
        else {
            return Ok(None);
        };
        let is_forgotten = |id: &Id| self.bank.get(*id).is_some_and(|note| note.memory.forgotten.is_some());
        given.state.leave_out(is_forgotten);
        Ok(Some(given))
    }

    /// Takes back the replies to the user's last message and, with `and_message`, that message too.
    pub fn withdraw(&mut self, session: Id, and_message: bool) -> Result<()> {
        self.change(None, |bank, store, txn| {
            bank.fetch_sessions(Archive(store, txn), [session])?;
            bank.fetch(Archive(store, txn), Archive(store, txn).citing_session(session)?)?;
            let (turns, messages) = (store.turns(txn, session)?, store.transcript(txn, session)?);
            let last =
                messages.iter().rposition(|message| message.role == Role::User).context("there is no message yet")?;
            let is_learnt = bank.citing(messages[last].id).any(|note| note.memory.forgotten.is_none());
            ensure!(
                !(and_message && is_learnt),
                "that message has been learnt from; reopen its review to take that back"
            );
            let kept = last + usize::from(!and_message);
            bank.update_session(session, |note| {
                note.session.learnt = note.session.learnt.min(kept);
                if kept == 0 {
                    note.session.status = SessionStatus::Purged;
                }
            });
            turns[kept..].iter().try_for_each(|&seq| store.withdraw(txn, seq))
        })
    }

    /// Marks the session as this interface's until it is reviewed. False if another has it open.
    pub fn claim(&mut self, session: Id) -> bool {
        if !self.claims.contains_key(&session) {
            self.claims.extend(Claim::take(&self.folder, session).map(|claim| (session, claim)));
        }
        self.claims.contains_key(&session)
    }

    /// For a session that is about to go.
    pub(super) fn claim_for_good(&mut self, session: Id) -> Result<Claim> {
        let claim = self.claims.remove(&session).or_else(|| Claim::take(&self.folder, session));
        claim.context("that session is open in another window; end it there first")
    }

    /// The latest messages that the user typed into Tierce, oldest first.
    pub fn typed_lately(&mut self) -> Result<Vec<String>> {
        self.looking(|bank, archive| {
            let mut latest = latest_messages(bank, archive)?;
            latest.retain(|message| {
                let is_typed = bank.session(message.session).is_some_and(|note| note.session.source_format.is_none());
                is_typed && message.role == Role::User && bank.redacted(message, false) == message.text
            });
            Ok(latest.into_iter().map(|message| message.text).filter(|text| !text.is_empty()).collect())
        })
    }

    /// The one with the message that was written last.
    pub fn latest_session(&mut self) -> Result<Session> {
        self.looking(|bank, archive @ Archive(store, txn)| {
            latest_messages(bank, archive)?;
            let mut newest: Option<((Timestamp, u32), &Session)> = None;
            for session in bank.sessions().map(|note| &note.session).filter(|session| session.is_listed()) {
                let Some(seq) = store.turns(txn, session.id)?.pop() else { continue };
                let written = store.message(txn, seq)?.map(|message| ((message.at.timestamp(), seq), session));
                newest = [newest, written].into_iter().flatten().max_by_key(|(at, _)| *at);
            }
            newest
                .map(|(_, session)| session.clone())
                .context("there is no session to continue yet; leave out --continue")
        })
    }

    /// The one session whose id starts with `prefix`.
    pub fn resolve_session(&mut self, prefix: &str) -> Result<Id> {
        let mut matching = self.looking(|_, archive| archive.tagged(Tag::Session, usize::MAX))?;
        matching.retain(|id| id.starts_with(prefix));
        match matching[..] {
            [id] => Ok(id),
            [] => bail!("no session has the id `{prefix}`; `tierce sessions list` shows the ids"),
            _ => bail!("{} sessions have ids that start with `{prefix}`; give more of the id", matching.len()),
        }
    }

    /// Newest first. With a text to search for, those that have it in their title or, best first, in a message.
    pub fn summaries(&mut self, search: &str) -> Result<Vec<SessionSummary>> {
        let words = Terms::of(search);
        let hits = if words.is_empty() { Vec::new() } else { self.search(search, &ZonedDateTime::now(), 200, false)? };
        let found: Vec<Id> = hits
            .iter()
            .filter(|hit| hit.cosine > 0.45 || words.is_within(&Terms::of(&hit.text)))
            .map(|hit| hit.message.session)
            .collect();
        let (sessions, store) = (self.sessions_where(Session::is_listed)?, self.store()?);
        let (txn, search, mut summaries) = (store.read()?, search.trim().to_lowercase(), Vec::new());
        for session in sessions.into_iter().rev() {
            let turns = store.turns(&txn, session.id)?;
            let texts =
                turns.iter().filter_map(|&seq| Some(self.bank.redacted(&store.message(&txn, seq).ok()??, false)));
            let opening = || {
                texts
                    .into_iter()
                    .find(|text| text.contains(char::is_alphanumeric))
                    .map_or("(forgotten)".to_owned(), |text| shorten(&text, 80))
            };
            summaries.push(SessionSummary {
                title: session.title.clone().unwrap_or_else(opening),
                messages: turns.len(),
                session,
            });
        }
        let rank = |summary: &SessionSummary| match summary.title.to_lowercase().contains(&search) {
            true => Some(0),
            false => found.iter().position(|&id| id == summary.session.id).map(|place| place + 1),
        };
        summaries.retain(|summary| rank(summary).is_some());
        summaries.sort_by_cached_key(rank);
        Ok(summaries)
    }

    /// An empty title gives it its first words back.
    pub fn rename_session(&mut self, session: Id, title: &str) -> Result<()> {
        self.change(None, |bank, store, txn| {
            bank.fetch_sessions(Archive(store, txn), [session])?;
            bank.update_session(session, |note| {
                note.session.title = Some(one_line(title)).filter(|title| !title.is_empty())
            });
            Ok(())
        })
    }

    /// Its messages go for good, and the memories that rest on it alone go to the bin.
    pub fn delete_session(&mut self, session: Id) -> Result<()> {
        let (settings, _claim) = (self.settings.clone(), self.claim_for_good(session)?);
        self.change(Some("forget what a deleted session taught"), |bank, store, txn| {
            delete(bank, store, txn, session)?;
            settle(bank, Archive(store, txn), Timestamp::now(), &settings)?;
            Ok(())
        })
    }
}

/// Those that were stored last. Their sessions are brought into the bank.
fn latest_messages(bank: &mut Bank, archive @ Archive(store, txn): Archive) -> Result<Vec<Message>> {
    let rows = store.messages_from(txn, store.message_count(txn)?.saturating_sub(200))?;
    let messages: Vec<Message> = rows.map(|row| Ok(row?.1)).collect::<Result<_>>()?;
    bank.fetch_sessions(archive, messages.iter().map(|message| message.session)).map(|()| messages)
}

/// Bins the memories that rest on the session alone. The versions before them came from elsewhere, and stay as history.
pub(super) fn bin_lessons(bank: &mut Bank, store: &Store, txn: &RwTxn, session: Id) -> Result<()> {
    let (at, archive) = (Timestamp::now(), Archive(store, txn));
    bank.fetch_sessions(archive, [session])?;
    bank.fetch(archive, archive.citing_session(session)?)?;
    for memory in bank.taught_only_by(session).map(|note| note.memory.clone()).collect::<Vec<_>>() {
        let echoes = learn::echoes(archive, &memory)?;
        bank.update(memory.id, |memory| memory.forgotten = Some(Forgetting { at, echoes }));
    }
    Ok(())
}

pub(super) fn delete(bank: &mut Bank, store: &Store, txn: &mut RwTxn, session: Id) -> Result<()> {
    bin_lessons(bank, store, txn, session)?;
    bank.projects.values_mut().for_each(|project| project.sessions.retain(|&id| id != session));
    bank.update_session(session, |note| {
        note.session = Session::new(session, note.session.started.clone(), SessionStatus::Purged);
        note.topic = None;
    });
    store.turns(txn, session)?.into_iter().try_for_each(|seq| store.withdraw(txn, seq))
}

impl Bank {
    /// The memories that have no source outside this session, and that the user has not made their own.
    pub fn taught_only_by(&self, session: Id) -> impl Iterator<Item = &Note> {
        self.notes().filter(move |Note { memory, .. }| {
            let is_only = !memory.sources.is_empty() && memory.sources.iter().all(|source| source.session == session);
            is_only && memory.forgotten.is_none() && !memory.is_guarded()
        })
    }
}
