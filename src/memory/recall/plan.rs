//! The first two steps of a user state: what history is needed, and which stores to ask for it.

use serde::{Deserialize, Serialize};

use super::{Query, View};
use crate::domain::{Area, Form};
use crate::memory::note::Note;
use crate::models::reader::Act;
use crate::text::dates::Lean;
use crate::text::pattern;
use crate::text::words::Terms;

/// A typed store is asked once the question is this likely to be meant for it.
const LIKELY: f32 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    Ledger,
    Tasks,
    Events,
    Documents,
    Profile,
    Preferences,
    /// Facts, preferences and insights that hold, by relevance.
    Memories,
    /// The same, with what no longer holds.
    Past,
    /// The user's own messages, when memories have no answer.
    Archive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub store: Target,
    pub query: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Need {
    pub summary: String,
    /// How far the answer depends on who is asking, from 0 to 1. The lower, the closer a memory must be to be shown.
    pub personal: f32,
    /// It asks for something that only memory can answer, so an empty state must say so.
    pub expects_answer: bool,
    #[serde(skip)]
    pub wants_ideas: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub need: Need,
    #[serde(rename = "plan")]
    pub steps: Vec<Step>,
}

impl Plan {
    pub fn local(query: &Query, view: View) -> Self {
        let (acts, switches) = (&query.acts, &view.settings.recall);
        let says = |words: &regex::Regex| f32::from(words.is_match(&query.text));
        let first_person = says(pattern!(r"(?i)\b(?:i|my|me|we|our|mine|im|ive)\b"));
        let of_own_life = acts
            .any(&[
                Act::Recall,
                Act::History,
                Act::Todos,
                Act::Agenda,
                Act::Total,
                Act::Draft,
                Act::Tastes,
                Act::Portrait,
            ])
            .min(1.0);
        let has_name = |note: &Note| {
            let mut names =
                note.memory.text.split_whitespace().skip(1).filter(|word| word.starts_with(char::is_uppercase));
            query.terms.len() <= 2
                && note.terms.shared(&query.terms) > 0
                && names.any(|name| Terms::of(name).is_within(&query.terms))
        };
        let has_most_words =
            |note: &Note| note.terms.shared(&query.terms) >= 2.max((2 * query.terms.len()).div_ceil(3));
        let asks_of_own = pattern!(
            r"(?i)^\W*(?:wh(?:at|o|ich|ere|en)['’]?s?)\b.{0,20}\b(?:my|our|(?:do|am|did|have) i|(?:do|are|did) we)\b"
        )
        .is_match(&query.text)
            && acts.any(&[Act::Advice, Act::Suggest]) < 0.8;
        let names_someone = asks_of_own
            || view.known().any(|note| note.who.is_within(&query.terms) || has_name(note) || has_most_words(note));
        // With no reader, or in a language that it does not know, words are all there is to go by.
        let unread = f32::from(query.sense.is_blank() || crate::text::words::is_foreign(&query.text));
        let helps = (0.7 * acts.of(Act::Suggest))
            .max(0.55 * acts.of(Act::Advice))
            .max(0.35 * acts.mass(Act::is_remembered).min(1.0));
        let personal =
            [2.0 * of_own_life, helps, 0.7 * f32::from(names_someone), 0.7 * unread, f32::from(query.asks_assistant())]
                .into_iter()
                .fold(0.0, f32::max)
                .min(1.0);
        let wants_ideas = acts.any(&[Act::Suggest, Act::Tastes]) >= LIKELY;
        let names_document = view.current().any(|note| {
            note.memory.form == Form::Document && note.terms.len() > 1 && note.terms.share_in(&query.terms) >= 0.75
        });
        let asks_figure = says(pattern!(
            r"(?i)\b(?:how (?:much|many|far|often)|total|average|altogether|budget|goal|target|add up|sum|tally|all told|c[oa]me to|cost|spen[dt]|limit|cap|left)\b"
        ));
        let asks_figure = asks_figure.max(f32::from(
            of_own_life >= 0.5
                && !query.asks_when()
                && !view.calendar(Lean::Past).find(&query.text).is_empty()
                && view
                    .current()
                    .any(|note| matches!(note.memory.form, Form::Entry { .. }) && note.key.is_within(&query.terms)),
        ));
        let is_logged = |note: &Note| {
            matches!(note.memory.form, Form::Entry { .. })
                && (note.key.shared(&query.terms) > 0
                    || query.key.is_within(&note.terms)
                    || Terms::of(note.memory.category()).is_within(&query.terms))
        };
        let of_own_ledger = (first_person * f32::from(of_own_life > LIKELY)).max(f32::from(
            asks_figure > 0.0 && acts.any(&[Act::Trivia, Act::Log, Act::Goal]) < 0.8 && view.current().any(is_logged),
        ));
        let history = acts.of(Act::History).max(
            of_own_life * says(pattern!(r"(?i)\b(?:before|used to|previous\w*|originally|old|former|ever|first)\b")),
        );
        let typed = [
            (
                Target::Ledger,
                (acts.of(Act::Total) + LIKELY * asks_figure * of_own_ledger) * f32::from(switches.ledger),
                "a figure from the ledger",
            ),
            (Target::Tasks, acts.of(Act::Todos), "open to-dos"),
            (Target::Events, acts.of(Act::Agenda), "coming events"),
            (Target::Documents, acts.of(Act::Draft).max(f32::from(names_document)), "a working document"),
            (Target::Profile, acts.of(Act::Portrait), "the whole profile"),
            (Target::Preferences, acts.any(&[Act::Suggest, Act::Tastes, Act::Advice]), "tastes and constraints"),
        ];
        let typed: Vec<_> = typed
            .into_iter()
            .filter(|(_, probability, _)| *probability >= LIKELY && switches.types && switches.planning)
            .collect();
        let ranked = if history >= LIKELY && switches.planning { Target::Past } else { Target::Memories };
        let archive = (personal >= 0.7 && !wants_ideas && switches.archive).then_some(Target::Archive);
        let stores = typed.iter().map(|(store, ..)| *store).chain([ranked]).chain(archive);
        let what = match typed.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((_, _, what)) => what,
            None if ranked == Target::Past => "how things were",
            None if personal >= 0.7 => "a fact of your life",
            None if personal >= 0.25 => "related memories",
            None => "nothing personal",
        };
        let areas: Vec<String> = query
            .sense
            .areas
            .likely()
            .into_iter()
            .filter(|&area| area != Area::General && personal >= 0.25)
            .map(|area| area.to_string())
            .collect();
        let summary = if areas.is_empty() { what.to_owned() } else { format!("{what} ({})", areas.join(", ")) };
        Self {
            need: Need { summary, personal, expects_answer: of_own_life >= 0.5, wants_ideas },
            steps: stores.map(|store| Step { store, query: query.text.clone() }).collect(),
        }
    }
}
