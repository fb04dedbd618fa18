//! Items added to, changed in and cut from a working document.

use std::ops::Range;

use super::Consolidator;
use crate::domain::{Form, Memory, Outcome};
use crate::memory::learn::{Intent, Proposal};
use crate::memory::note::Note;
use crate::text::words::{self, Terms};
use crate::text::{amounts, one_line, pattern};

impl Consolidator<'_> {
    pub(super) fn open_document(&mut self, proposal: &Proposal) {
        let title = &proposal.note;
        let score = |old: &Note| match old.memory.form {
            Form::Document => old
                .terms
                .likeness(&title.terms)
                .max(old.terms.share_in(&title.terms).max(title.terms.share_in(&old.terms)) - 0.15),
            _ => 0.0,
        };
        self.document = self.best(proposal, 0.72, score);
        if self.document.is_none() {
            self.document = Some(title.memory.id);
            self.add(title.clone());
        }
    }

    pub(super) fn edit_document(&mut self, proposal: &Proposal) {
        let Form::Item { part, .. } = proposal.note.memory.form.clone() else { return };
        let form = self.document.map_or(Form::Statement, |document| Form::Item { document, part: part.clone() });
        let item = Note::new(Memory { form, ..proposal.note.memory.clone() }, proposal.note.sense.clone());
        let is_figure = part.is_some()
            && item.terms.len() <= 5
            && amounts::find(&item.memory.text).iter().any(|amount| amount.quantity.unit.is_money());
        match if is_figure && proposal.intent == Intent::Add { Intent::Set } else { proposal.intent } {
            Intent::Cut => self.cut(proposal, &item.memory.text),
            Intent::Set => {
                let part = part.as_deref().map(Terms::of).unwrap_or_default();
                let money = |note: &Note| {
                    amounts::find(&note.memory.text).first().map(|amount| amount.quantity.unit.is_money())
                };
                let figures =
                    |text: &str| amounts::find(text).into_iter().map(|amount| amount.quantity).collect::<Vec<_>>();
                // "From 300 to 400" finds the item that says 300, whatever it calls it.
                let named = figures(item.memory.sources.first().map_or("", |source| &source.quote));
                let gives_the_value = |old: &Note| {
                    let same_part = matches!(&old.memory.form, Form::Item { part: Some(own), .. } if Terms::of(own).shared(&part) > 0);
                    f32::from(self.is_item(old) && money(old).is_some() && money(old) == money(&item))
                        * (f32::from(same_part)
                            + f32::from(part.shared(&old.terms) > 0)
                            + 2.0 * f32::from(figures(&old.memory.text).iter().any(|figure| named.contains(figure))))
                };
                match self.best(proposal, 1.0, gives_the_value) {
                    Some(old) => self.replace(old, Outcome::Replaced, proposal, item),
                    None => {
                        proposal.old.iter().for_each(|old| self.cut(proposal, old));
                        self.add(item);
                    }
                }
            }
            _ => {
                match self.best(proposal, 0.95, |old| f32::from(self.is_item(old)) * old.terms.likeness(&item.terms)) {
                    Some(same) => self.confirm(same, proposal),
                    None => self.add(item),
                }
            }
        }
    }

    fn is_item(&self, note: &Note) -> bool {
        matches!(note.memory.form, Form::Item { document, .. } if Some(document) == self.document)
    }

    /// Takes the words out of whichever item holds them: "A, B and C" was dictated as one item, and only B may be meant.
    fn cut(&mut self, proposal: &Proposal, words: &str) {
        let unwanted = Terms::of(words);
        let part = if let Form::Item { part: Some(part), .. } = &proposal.note.memory.form {
            Terms::of(part)
        } else {
            Terms::default()
        };
        let score = |old: &Note| {
            let passage = passage(&old.memory.text, &unwanted).filter(|_| self.is_item(old));
            passage.map_or(0.0, |passage| {
                Terms::of(&old.memory.text[passage]).likeness(&unwanted) + 0.2 * part.share_in(&old.terms)
            })
        };
        let Some(old) = self.best(proposal, 0.45, score).and_then(|id| self.bank.get(id)) else { return };
        let (id, text) = (old.memory.id, &old.memory.text);
        let Some(passage) = passage(text, &unwanted) else { return };
        let rest = one_line(&format!("{} {}", &text[..passage.start], &text[passage.end..]));
        let rest = pattern!(r"(?:\s*(?:[,;]|\band\b))*\s*([,;]|$)").replace_all(&rest, "$1").into_owned();
        let label = if let Form::Item { part: Some(part), .. } = &old.memory.form { Terms::of(part) } else { part };
        if Terms::of(&rest).without(&label).without(&Terms::of("include main key also")).is_empty() {
            self.retire(id, Outcome::Dropped, proposal, None);
        } else {
            let shortened = Memory {
                id: proposal.note.memory.id.child("rest"),
                text: rest,
                learnt: proposal.note.memory.learnt,
                ..old.memory.clone()
            };
            self.replace(id, Outcome::Replaced, proposal, Note::new(shortened, old.sense.clone()));
        }
    }
}

/// The stretch of `text` richest in `terms`, widened over the last word or two of its list entry.
fn passage(text: &str, terms: &Terms) -> Option<Range<usize>> {
    let words = words::split(text);
    let stems: Vec<Option<String>> =
        words.iter().map(|word| words::terms(&text[word.clone()]).into_iter().next()).collect();
    let is_break = |index: usize| matches!(&text[words[index].clone()], "," | ";" | ":" | "and");
    let mut best: Option<(f32, Range<usize>)> = None;
    for start in (0..words.len()).filter(|&start| stems[start].as_ref().is_some_and(|stem| terms.contains(stem))) {
        let (mut seen, mut score) = (Vec::new(), 0.0);
        for (end, stem) in stems.iter().enumerate().skip(start).take(4 * terms.len() + 4) {
            score += match stem {
                Some(stem) if terms.contains(stem) && !seen.contains(&stem) => {
                    seen.push(stem);
                    1.0
                }
                Some(_) => -0.4,
                None => -0.2 * f32::from(is_break(end)) - 0.01,
            };
            if best.as_ref().is_none_or(|(top, _)| score > *top) {
                best = Some((score, start..end + 1));
            }
        }
    }
    let run = best?.1;
    let start =
        (run.start.saturating_sub(3)..run.start).rfind(|&index| is_break(index)).map_or(run.start, |index| index + 1);
    let end = (run.end..=words.len()).take(4).find(|&index| index == words.len() || is_break(index)).unwrap_or(run.end);
    Some(words[start].start..words[end - 1].end)
}
