//! Why recall showed what it did, and why not the rest.

use std::collections::BTreeMap;

use serde::Serialize;

use super::rank::{MOST_LINES, Ranked, Scorer};
use super::state::is_history;
use super::{Line, Query, Section, UserState, View};
use crate::domain::{Id, Standing};
use crate::memory::note::Note;
use crate::memory::tiers;

#[derive(Debug, Default, Serialize)]
pub struct Trace {
    /// The score that a memory needed.
    pub floor: f32,
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// A memory to account for whether or not the search reached it.
    #[serde(skip)]
    pub(super) asked_about: Option<Id>,
    /// That memory as the store has it.
    #[serde(skip)]
    pub(super) stored: Option<Note>,
}

#[derive(Debug, Serialize)]
pub struct Candidate {
    pub id: Id,
    pub text: String,
    pub tier: u8,
    pub score: f32,
    /// In log-odds; the score is the logistic of their sum. None if it was scored by shared words alone.
    pub terms: BTreeMap<&'static str, f32>,
    pub shown: bool,
    pub reason: String,
}

impl Trace {
    pub fn including(asked_about: Option<Id>) -> Self {
        Self { asked_about, ..Self::default() }
    }

    /// One search of the tiers. Each reason is why the memory would be dropped, until `conclude` has seen the state.
    pub(super) fn record(&mut self, query: &Query, ranked: &Ranked, personal: f32, view: View) {
        let (scorer, floor) = (Scorer::new(query, view), ranked.floor(personal));
        let unranked = self.asked_about.and_then(|id| view.bank.get(id)).or(self.stored.as_ref());
        let places = ranked.notes.iter().map(|(_, note)| *note).zip((0..).map(Some));
        let mut seen: std::collections::HashSet<Id> = self.candidates.iter().map(|known| known.id).collect();
        for (note, place) in
            places.chain(unranked.map(|note| (note, None))).filter(|(note, _)| seen.insert(note.memory.id))
        {
            let score = scorer.score(note);
            let reason = match place {
                None => unsearched(note, ranked, view),
                Some(_) if score < floor => format!("its score is below the floor of {floor:.2}"),
                Some(place) if place >= MOST_LINES => {
                    format!("{place} memories rank higher, and only {MOST_LINES} are taken")
                }
                Some(_) if !note.memory.holds(view.now) => {
                    "it no longer holds, and the question is not about the past".to_owned()
                }
                Some(_) => "another line says the same".to_owned(),
            };
            let (id, terms) = (note.memory.id, scorer.terms(note).into_iter().flatten().collect());
            let (text, tier) =
                (note.memory.text.clone(), view.bank.get(id).map_or(tiers::ARCHIVE, |_| tiers::tier(view.bank, id)));
            self.candidates.push(Candidate { id, text, tier, score, terms, shown: false, reason });
        }
        self.floor = floor;
        self.candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    }

    /// `offered` are the lines before they were fitted to the budget.
    pub(super) fn conclude(&mut self, offered: &[Line], state: &UserState, view: View) {
        let sections = |lines: &[Line]| -> BTreeMap<Id, Section> {
            lines.iter().rev().flat_map(|line| line.memories.iter().map(|&id| (id, line.section))).collect()
        };
        let (offered, shown) = (sections(offered), sections(&state.lines));
        for candidate in &mut self.candidates {
            candidate.shown = shown.contains_key(&candidate.id);
            match shown.get(&candidate.id) {
                Some(Section::Figure) => candidate.reason = "counted in a figure".to_owned(),
                Some(Section::Past) if view.bank.get(candidate.id).is_some_and(|note| note.memory.holds(view.now)) => {
                    candidate.reason = "given as past, since something newer seems to outdate it".to_owned()
                }
                Some(section) => candidate.reason = format!("given under {section}"),
                None if offered.contains_key(&candidate.id) => {
                    candidate.reason = "it did not fit the budget".to_owned()
                }
                None => {}
            }
        }
    }
}

fn unsearched(note: &Note, ranked: &Ranked, view: View) -> String {
    match note.memory.standing(view.now) {
        Standing::Forgotten => "it is in the bin".to_owned(),
        Standing::Unknown => "it was learnt after the moment of asking".to_owned(),
        _ if !view.shows(note) => "it is private, and the provider is on another machine".to_owned(),
        _ if !is_history(note) => "it was corrected or merged, so it never held".to_owned(),
        _ if view.bank.get(note.memory.id).is_none() => {
            "neither its words nor its meaning led to it in Tier 3".to_owned()
        }
        _ => format!("Tier {} had the answer, so its tier was not searched", ranked.tier),
    }
}
