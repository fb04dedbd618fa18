//! The tags under which each memory and session is filed in the store's catalogue.

use anyhow::Result;
use heed::RwTxn;
use jiff::civil::Date;

use super::bank::SessionNote;
use super::learn::insight_group;
use super::note::Note;
use super::profile::{self, Facet};
use super::tiers;
use crate::domain::{Area, Form, Id, Kind, Placement, Provenance, SessionStatus, Vector};
use crate::store::{Card, Store};

/// Raised whenever a record's cards change, as they do with the stemmer. The catalogue is then filed again.
pub const VERSION: u32 = 1;

#[derive(Clone, Copy)]
pub enum Tag<'a> {
    /// In Tier 1 or 2.
    Active,
    /// What must never be overlooked: hidden text, standing instructions, goals and the like.
    Watched,
    Unembedded,
    Word(&'a str),
    Subject(&'a str),
    Citing(Id),
    ReplacedBy(Id),
    Project(Id),
    /// Evidence for one insight.
    Group(&'a str),
    Taste(Area),
    Constraint,
    Task,
    Item,
    /// By date, like the next. The rest are by when they were learnt.
    Event,
    Entry,
    /// Sessions, by when they started.
    Session,
    WatchedSession,
    Queued,
    NoTopic,
}

impl Tag<'_> {
    pub fn name(self) -> String {
        match self {
            Self::Active => "A".to_owned(),
            Self::Watched => "W".to_owned(),
            Self::Unembedded => "U".to_owned(),
            Self::Word(term) => format!("w{term}"),
            Self::Subject(subject) => format!("s{subject}"),
            Self::Citing(message) => format!("c{}", message.short()),
            Self::ReplacedBy(memory) => format!("r{memory}"),
            Self::Project(project) => format!("p{project}"),
            Self::Group(name) => format!("g{name}"),
            Self::Taste(area) => format!("t{area}"),
            Self::Constraint => "C".to_owned(),
            Self::Task => "T".to_owned(),
            Self::Item => "I".to_owned(),
            Self::Event => "V".to_owned(),
            Self::Entry => "E".to_owned(),
            Self::Session => "S".to_owned(),
            Self::WatchedSession => "O".to_owned(),
            Self::Queued => "Q".to_owned(),
            Self::NoTopic => "N".to_owned(),
        }
    }

    fn at(self, order: i64) -> Card {
        Card { tag: self.name(), order }
    }
}

pub fn day(date: Date) -> i64 {
    i64::from(date.year()) * 512 + i64::from(date.day_of_year())
}

pub fn of_note(note: &Note, placement: Option<&Placement>) -> Vec<Card> {
    let (memory, is_live) = (&note.memory, note.memory.is_live());
    let is_watched = memory.forgotten.is_some()
        || memory.private
        || memory.unreviewed_from.is_some()
        || matches!(memory.form, Form::Goal { .. })
        || is_live && (memory.pinned || matches!(memory.form, Form::Tally | Form::Document))
        || is_live && matches!(profile::facet(note), Some(Facet::Name | Facet::Instruction));
    let flags = [
        (Tag::Active, placement.is_none_or(|placement| placement.tier < tiers::ARCHIVE)),
        (Tag::Watched, is_watched),
        (Tag::Unembedded, note.sense.is_blank()),
        (Tag::Constraint, is_live && memory.form == Form::Constraint),
        (Tag::Task, is_live && matches!(memory.form, Form::Task { .. })),
        (Tag::Item, is_live && matches!(memory.form, Form::Item { .. })),
    ];
    let mut tags: Vec<Tag> = flags.into_iter().filter_map(|(tag, holds)| holds.then_some(tag)).collect();
    tags.extend(note.terms.iter().map(|term| Tag::Word(term)));
    tags.extend(super::bank::spans(memory).map(|source| Tag::Citing(source.message)));
    tags.extend(memory.retired.as_ref().and_then(|retired| retired.successor).map(Tag::ReplacedBy));
    if is_live {
        tags.extend(memory.subject.as_deref().map(Tag::Subject).into_iter().chain(memory.project.map(Tag::Project)));
        tags.extend(memory.areas.iter().filter(|_| memory.kind != Kind::Fact).map(|&area| Tag::Taste(area)));
    }
    let mut cards: Vec<Card> = tags.into_iter().map(|tag| tag.at(memory.learnt.as_second())).collect();
    if is_live {
        cards.extend(insight_group(note).map(|group| Tag::Group(&group).at(day(memory.held))));
        cards.extend(match memory.form {
            Form::Event { .. } => Some(Tag::Event.at(day(memory.expires.unwrap_or(memory.held)))),
            _ => None,
        });
    }
    // A retired entry still counts for a question that is asked at an earlier moment.
    cards.extend(matches!(memory.form, Form::Entry { .. }).then(|| Tag::Entry.at(day(memory.held))));
    cards.sort();
    cards.dedup();
    cards
}

pub fn of_session(SessionNote { session, topic }: &SessionNote) -> Vec<Card> {
    let is_watched = session.status == SessionStatus::Open
        || session.awaits_llm
        || session.provenance == Provenance::DoNotRemember
        || session.gate.as_ref().is_some_and(|gate| gate.overridden);
    let started = session.started.timestamp().as_microsecond();
    let flags = [
        (Tag::Session, session.is_listed(), started),
        (Tag::WatchedSession, is_watched, started),
        // The oldest is wanted first.
        (Tag::Queued, session.status == SessionStatus::Queued, -started),
        (Tag::NoTopic, session.status == SessionStatus::Done && topic.is_none(), started),
    ];
    flags.into_iter().filter(|(_, holds, _)| *holds).map(|(tag, _, order)| tag.at(order)).collect()
}

/// What a memory is looked up by: its text and its subject together, as the heads compare both.
pub fn direction(sense: &crate::models::reader::Sense) -> Option<Vector> {
    Vector::blend([(&sense.text, 1.0), (&sense.subject, 1.0)]).filter(|_| !sense.is_blank())
}

/// Files everything again, from a bank that is whole.
pub fn refile(bank: &super::Bank, store: &Store, txn: &mut RwTxn) -> Result<()> {
    store.clear_catalogue(txn)?;
    for note in bank.notes() {
        let id = note.memory.id;
        store.refile(txn, id, &[], &of_note(note, bank.placements().get(&id)))?;
        store.set_signs(txn, id, direction(&note.sense).as_ref())?;
    }
    bank.sessions().try_for_each(|note| store.refile(txn, note.session.id, &[], &of_session(note)))?;
    store.set_meta(txn, "catalogue", &VERSION)
}
