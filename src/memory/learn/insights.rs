//! Principles drawn from repeated choices. Each cites its evidence, and is redrawn whenever that changes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::domain::{Form, Id, Kind, Memory, Moment, Origin, Stance, Vector};
use crate::memory::bank::{Archive, Bank};
use crate::memory::cards::Tag;
use crate::memory::note::Note;
use crate::models::reader::Sense;
use crate::text::words::Terms;

/// Fewer repeats than this are chance.
const MIN_CHOICES: usize = 3;
const MIN_HABIT_DAYS: usize = 8;
/// A habit is judged on, and cites, this many of its latest entries.
const HABIT_WINDOW: usize = 30;

/// Redraws those whose evidence may have changed since the bank was saved.
pub fn draw_insights(bank: &mut Bank, archive: Archive) -> Result<()> {
    let mut groups = BTreeSet::new();
    for &id in bank.touched() {
        let (old, new) = (archive.note(id)?, bank.get(id));
        if old.as_ref().map(|note| (&note.memory, &note.sense)) != new.map(|note| (&note.memory, &note.sense)) {
            groups.extend(old.iter().chain(new).filter_map(insight_group));
        }
    }
    draw(bank, archive, groups)
}

/// For a bank that is whole, when its memories have come in over several transactions.
pub fn draw_all_insights(bank: &mut Bank, archive: Archive) -> Result<()> {
    let groups = bank.notes().filter_map(insight_group).collect();
    draw(bank, archive, groups)
}

fn draw(bank: &mut Bank, archive: Archive, groups: BTreeSet<String>) -> Result<()> {
    for group in &groups {
        bank.fetch_tagged(archive, Tag::Group(group), 2 * HABIT_WINDOW)?;
        bank.fetch(archive, [Id::default().child(group)])?;
    }
    let mut members: BTreeMap<String, Vec<&Note>> = groups.into_iter().map(|group| (group, Vec::new())).collect();
    let any_changed = !members.is_empty();
    for note in bank.live().filter(|_| any_changed) {
        insight_group(note)
            .and_then(|group| members.get_mut(&group))
            .into_iter()
            .for_each(|members| members.push(note));
    }
    let draw = |(group, members): (String, Vec<&Note>)| {
        (Id::default().child(&group), leaning(&group, &members).or_else(|| habit(&group, &members)))
    };
    for (id, drawn) in members.into_iter().map(draw).collect::<Vec<_>>() {
        let old = bank.get(id).map(|note| &note.memory);
        // One that the user has edited, pinned, forgotten or purged is theirs.
        let is_theirs = old.is_some_and(|old| old.origin != Origin::Derived || !old.is_live() || old.pinned);
        match drawn {
            _ if is_theirs || bank.personal.purged.contains(&id) => {}
            Some(note) if old != Some(&note.memory) => bank.put(note),
            None if old.is_some() => bank.remove(id),
            _ => {}
        }
    }
    Ok(())
}

/// The name of the insight that the memory would be evidence for.
pub fn insight_group(note: &Note) -> Option<String> {
    match &note.memory.form {
        Form::Entry { amount } => Some(format!("habit {} {:?}", note.memory.category(), amount.unit)),
        _ => Some(format!("leaning {}", Terms::of(describing_word(note)?).iter().next()?)),
    }
}

/// In a taste of the user's own, the word before the noun. Names are left alone.
fn describing_word(note: &Note) -> Option<&str> {
    let is_own_taste = matches!(note.memory.form, Form::Taste { .. }) && note.who.is_empty();
    let mut words = note.memory.value.as_deref().filter(|_| is_own_taste)?.split_whitespace().rev();
    words.next().filter(|noun| noun.starts_with(char::is_lowercase)).and(words.next())
}

/// The same stance on several things that share a describing word: three spicy dishes, three Nordic series.
fn leaning(group: &str, members: &[&Note]) -> Option<Note> {
    let likes = |note: &&Note| matches!(note.memory.form, Form::Taste { stance: Stance::Likes, .. });
    let (word, verb) = (describing_word(members.first()?)?, if likes(&members[0]) { "choose" } else { "avoid" });
    let examples = members.iter().map(|note| note.memory.value_or_text()).collect::<Vec<_>>().join(", ");
    let is_consistent = members.len() >= MIN_CHOICES && members.iter().all(|note| likes(note) == likes(&members[0]));
    is_consistent.then(|| insight(group, format!("Tends to {verb} {word} things: {examples}"), members))?
}

/// Something logged on many days, with its usual size and pace.
fn habit(group: &str, members: &[&Note]) -> Option<Note> {
    let mut entries: Vec<_> = members.iter().filter_map(|&note| Some((note, note.memory.amount()?))).collect();
    entries.sort_by_key(|(note, _)| std::cmp::Reverse(note.memory.held));
    entries.truncate(HABIT_WINDOW);
    let days: BTreeSet<_> = entries.iter().map(|(note, _)| note.memory.held).collect();
    let span = (*days.last()? - *days.first()?).get_days() as f32 + 1.0;
    let weekly = (7.0 * days.len() as f32 / span).round();
    entries.sort_by_key(|(_, amount)| amount.value);
    let (note, usual) = entries[entries.len() / 2];
    let text = format!("Habit: {} on about {weekly} days a week, usually around {usual}", note.memory.category());
    let members: Vec<&Note> = entries.into_iter().map(|(note, _)| note).collect();
    (days.len() >= MIN_HABIT_DAYS && weekly >= 2.0).then(|| insight(group, text, &members))?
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
