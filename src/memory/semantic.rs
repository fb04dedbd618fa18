//! Semantic memories: aggregates of related episodic ones. They are worked out from their members, and so follow them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::bank::Bank;
use super::note::Note;
use crate::domain::{Form, Id, Origin, Vector};
use crate::text::capitalise;

const MIN_MEMBERS: usize = 2;

#[derive(Clone, Debug, Serialize)]
pub struct Semantic {
    /// Changes whenever a member does, which outdates any summary written for it.
    pub id: Id,
    pub title: String,
    pub members: Vec<Id>,
    #[serde(skip)]
    pub vector: Vector,
}

impl Semantic {
    /// The llm engine's summary if there is one for exactly these members, else the members themselves.
    pub fn text(&self, bank: &Bank) -> String {
        let members = || {
            self.members
                .iter()
                .filter_map(|&id| bank.get(id))
                .map(|note| note.memory.text.as_str())
                .collect::<Vec<_>>()
                .join("; ")
        };
        format!("{}: {}", self.title, bank.personal.summaries.get(&self.id).cloned().unwrap_or_else(members))
    }
}

pub fn aggregate(bank: &Bank) -> Vec<Semantic> {
    let mut groups: BTreeMap<String, Vec<&Note>> = BTreeMap::new();
    for note in bank.active().filter(|note| note.memory.origin != Origin::Derived) {
        let memory = &note.memory;
        let title = match (&memory.form, memory.project.and_then(|id| bank.projects.get(&id)), &memory.about) {
            (Form::Entry { .. } | Form::Item { .. } | Form::Document | Form::Task { .. } | Form::Verbatim, ..) => {
                continue;
            }
            (_, Some(project), _) => format!("Project {}", project.label),
            (_, _, Some(who)) => format!("About {}", who.to_lowercase()),
            (Form::Taste { .. }, ..) => {
                memory.areas.first().map_or("Tastes".to_owned(), |area| format!("Tastes in {area}"))
            }
            _ => memory.areas.first().map_or("Other".to_owned(), |area| capitalise(&area.to_string())),
        };
        groups.entry(title).or_default().push(note);
    }
    let aggregated =
        groups.into_iter().filter(|(_, members)| members.len() >= MIN_MEMBERS).filter_map(|(title, mut members)| {
            members.sort_by_key(|note| note.memory.learnt);
            Some(Semantic {
                id: fingerprint(members.iter().copied()),
                vector: Vector::blend(
                    members.iter().filter(|note| !note.sense.is_blank()).map(|note| (&note.sense.text, 1.0)),
                )?,
                members: members.iter().map(|note| note.memory.id).collect(),
                title,
            })
        });
    aggregated.collect()
}

pub fn fingerprint<'a>(members: impl Iterator<Item = &'a Note>) -> Id {
    members.fold(Id::default(), |id, note| id.child(&format!("{} {}", note.memory.id, note.memory.text)))
}
