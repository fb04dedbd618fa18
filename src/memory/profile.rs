//! The profile: who the user is. It is a view of the memories that hold, so nothing retired or forgotten can linger in it.

use serde::Serialize;

use super::bank::Bank;
use super::note::Note;
use super::semantic::fingerprint;
use crate::domain::{Area, Form, Id, Kind, Moment, Vector};

/// A statement this important is an attribute of the person, not a detail of their week.
const ATTRIBUTE_IMPORTANCE: f32 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Facet {
    Name,
    Attribute,
    Person,
    Preference,
    Instruction,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    /// The llm engine's portrait, for as long as the lines that it was written from are unchanged.
    pub summary: Option<String>,
    pub lines: Vec<ProfileLine>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProfileLine {
    pub facet: Facet,
    pub memory: Id,
    pub text: String,
}

pub fn facet(note: &Note) -> Option<Facet> {
    let memory = &note.memory;
    let kin = memory.areas.iter().any(|area| matches!(area, Area::Family | Area::Pets | Area::Social));
    match memory.form {
        _ if memory.expires.is_some() => None,
        Form::Instruction => Some(Facet::Instruction),
        Form::Statement if memory.subject.as_deref() == Some("name") && memory.about.is_none() => Some(Facet::Name),
        Form::Statement | Form::Constraint if memory.about.is_some() => {
            (kin || memory.importance >= ATTRIBUTE_IMPORTANCE).then_some(Facet::Person)
        }
        Form::Constraint => Some(Facet::Preference),
        Form::Taste { .. } if memory.about.is_none() => Some(Facet::Preference),
        Form::Statement if memory.kind == Kind::Fact && memory.importance >= ATTRIBUTE_IMPORTANCE => {
            Some(Facet::Attribute)
        }
        _ => None,
    }
}

/// By facet, the most important first.
pub fn members(bank: &Bank) -> Vec<(Facet, &Note)> {
    let mut members: Vec<(Facet, &Note)> = bank.active().filter_map(|note| Some((facet(note)?, note))).collect();
    members.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.memory.importance.total_cmp(&a.1.memory.importance)));
    members
}

/// The id under which a summary of the profile as it now stands is kept.
pub fn id(bank: &Bank) -> Id {
    fingerprint(members(bank).into_iter().map(|(_, note)| note)).child("profile")
}

pub fn of(bank: &Bank, now: Moment) -> Profile {
    let lines = members(bank).into_iter().filter(|(_, note)| note.memory.holds(now));
    Profile {
        summary: bank.personal.summaries.get(&id(bank)).cloned(),
        lines: lines
            .map(|(facet, note)| ProfileLine { facet, memory: note.memory.id, text: note.memory.text.clone() })
            .collect(),
    }
}

pub fn embedding(bank: &Bank) -> Option<Vector> {
    let members = bank.active().filter(|note| facet(note).is_some() && !note.sense.is_blank());
    Vector::blend(members.map(|note| (&note.sense.text, note.memory.importance)))
}
