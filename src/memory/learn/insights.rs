//! Principles drawn from repeated choices. Each cites its evidence, and is redrawn whenever that changes.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::{Form, Id, Kind, Memory, Moment, Origin, Stance, Vector};
use crate::memory::bank::Bank;
use crate::memory::note::Note;
use crate::models::reader::Sense;
use crate::text::words::Terms;

/// Fewer repeats than this are chance.
const MIN_CHOICES: usize = 3;
const MIN_HABIT_DAYS: usize = 8;
/// A habit is judged on, and cites, this many of its latest entries.
const HABIT_WINDOW: usize = 30;

pub fn draw_insights(bank: &mut Bank) {
    let drawn: BTreeMap<Id, Note> =
        leanings(bank).into_iter().chain(habits(bank)).map(|note| (note.memory.id, note)).collect();
    let unsupported = |note: &&Note| {
        note.memory.origin == Origin::Derived && !note.memory.pinned && !drawn.contains_key(&note.memory.id)
    };
    for id in bank.live().filter(unsupported).map(|note| note.memory.id).collect::<Vec<_>>() {
        bank.remove(id);
    }
    for (id, note) in drawn {
        // One that the user has edited, pinned or forgotten is theirs.
        let stale = |old: &Note| {
            old.memory.origin == Origin::Derived
                && old.memory.is_live()
                && !old.memory.pinned
                && old.memory != note.memory
        };
        if bank.get(id).is_none_or(stale) {
            bank.put(note);
        }
    }
}

/// The same stance on several things that share a describing word: three spicy dishes, three Nordic series.
fn leanings(bank: &Bank) -> Vec<Note> {
    let mut groups: BTreeMap<(String, bool), (String, Vec<&Note>)> = BTreeMap::new();
    let mut opposed = BTreeSet::new();
    for note in bank.live().filter(|note| note.who.is_empty()) {
        let (Form::Taste { stance, .. }, Some(value)) = (&note.memory.form, &note.memory.value) else { continue };
        let words: Vec<&str> = value.split_whitespace().collect();
        // The word before the noun describes; names are left alone.
        let [.., word, noun] = words[..] else { continue };
        if let Some(term) = Terms::of(word).iter().next().filter(|_| noun.starts_with(char::is_lowercase)) {
            groups
                .entry((term.clone(), *stance == Stance::Likes))
                .or_insert_with(|| (word.to_owned(), Vec::new()))
                .1
                .push(note);
            opposed.insert((term.clone(), *stance != Stance::Likes));
        }
    }
    let leaning = |((term, likes), (word, members)): ((String, bool), (String, Vec<&Note>))| {
        let examples = members.iter().map(|note| note.memory.value_or_text()).collect::<Vec<_>>().join(", ");
        let text = format!("Tends to {} {word} things: {examples}", if likes { "choose" } else { "avoid" });
        insight(&format!("leaning {term}"), text, &members)
    };
    groups
        .into_iter()
        .filter(|(key, (_, members))| members.len() >= MIN_CHOICES && !opposed.contains(key))
        .filter_map(leaning)
        .collect()
}

/// Something logged on many days, with its usual size and pace.
fn habits(bank: &Bank) -> Vec<Note> {
    let mut groups: BTreeMap<_, Vec<(&Note, _)>> = BTreeMap::new();
    for note in bank.live() {
        if let Form::Entry { amount } = &note.memory.form {
            groups.entry((note.memory.category(), &amount.unit)).or_default().push((note, amount));
        }
    }
    let habit = |((category, unit), mut entries): ((&str, _), Vec<(&Note, &crate::domain::Quantity)>)| {
        entries.sort_by_key(|(note, _)| std::cmp::Reverse(note.memory.held));
        entries.truncate(HABIT_WINDOW);
        let days: BTreeSet<_> = entries.iter().map(|(note, _)| note.memory.held).collect();
        let span = (*days.last()? - *days.first()?).get_days() as f32 + 1.0;
        let weekly = (7.0 * days.len() as f32 / span).round();
        entries.sort_by_key(|(_, amount)| amount.value);
        let text =
            format!("Habit: {category} on about {weekly} days a week, usually around {}", entries[entries.len() / 2].1);
        let members: Vec<&Note> = entries.into_iter().map(|(note, _)| note).collect();
        (days.len() >= MIN_HABIT_DAYS && weekly >= 2.0)
            .then(|| insight(&format!("habit {category} {unit:?}"), text, &members))?
    };
    groups.into_iter().filter_map(habit).collect()
}

fn insight(name: &str, text: String, members: &[&Note]) -> Option<Note> {
    let latest = members.iter().max_by_key(|note| note.memory.learnt)?;
    let at = Moment { instant: latest.memory.learnt, date: latest.memory.held };
    let memory = Memory {
        kind: Kind::Insight,
        origin: Origin::Derived,
        areas: latest.memory.areas.clone(),
        certainty: 0.7,
        evidence: members.iter().map(|note| note.memory.id).collect(),
        private: members.iter().any(|note| note.memory.private),
        ..Memory::new(Id::default().child(name), Form::Statement, text, at)
    };
    let text = Vector::blend(members.iter().map(|note| (&note.sense.text, 1.0)))?;
    Some(Note::new(memory, Sense { text, ..latest.sense.clone() }))
}
