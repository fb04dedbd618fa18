//! One stance at a time for each object.

use std::sync::LazyLock;

use super::Consolidator;
use crate::domain::{Form, Id, Outcome, Stance};
use crate::memory::learn::Proposal;
use crate::memory::note::Note;
use crate::text::words::Terms;

/// Words for the medium, which do not tell one object from another: "Varda's films" is "Varda".
static MEDIUM: LazyLock<Terms> = LazyLock::new(|| {
    Terms::of(
        "films movies books novels stories music songs works style genre food places destinations climates idea visiting reading watching listening",
    )
});

impl Consolidator<'_> {
    pub(super) fn add_taste(&mut self, proposal: &Proposal) {
        let mut new = proposal.note.clone();
        let mut outdated: Vec<Id> =
            proposal.old.iter().filter_map(|old| self.taste_for(proposal, &Terms::of(old))).collect();
        outdated.retain(|&id| {
            self.bank.get(id).is_some_and(|old| matches!(old.memory.form, Form::Taste { stance: Stance::Likes, .. }))
        });
        let same = self.best(proposal, 1.0, |old| f32::from(is_about_the_same(old, &new)));
        let unchanged = same.filter(|&id| self.bank.get(id).is_some_and(|old| old.memory.form == new.memory.form));
        outdated.retain(|&id| Some(id) != same);
        outdated.extend(same.filter(|_| unchanged.is_none()));
        // Whatever it follows, or was said of it before, tells its field better than a bare name does.
        let withdrawn_with_it = |old: &&Note| {
            old.memory
                .retired
                .iter()
                .flat_map(|retired| &retired.source)
                .any(|source| new.memory.sources.iter().any(|own| own.message == source.message))
        };
        let related = self.bank.notes().filter(|old| {
            is_taste(old)
                && (outdated.contains(&old.memory.id) || withdrawn_with_it(old) || is_about_the_same(old, &new))
        });
        new.sense.areas = related.fold(new.sense.areas, |areas, old| areas.union(&old.sense.areas));
        new.memory.areas = new.sense.areas.likely();
        for old in outdated {
            self.retire(old, Outcome::Replaced, proposal, Some(unchanged.unwrap_or(new.memory.id)));
        }
        match unchanged {
            Some(id) => self.confirm(id, proposal),
            None => self.add_unless_overtaken(new, |later| is_about_the_same(later, &proposal.note)),
        }
    }

    pub(super) fn withdraw_taste(&mut self, proposal: &Proposal) {
        let said = &proposal.note;
        let mentioned =
            |old: &Note| f32::from(is_taste(old) && object(&old.key).is_within(&said.terms)) * old.key.len() as f32;
        match self.taste_for(proposal, &said.key).or_else(|| self.best(proposal, 1.0, mentioned)) {
            // "I dislike it now. It does nothing for me any more" takes nothing back.
            Some(taste)
                if self.bank.get(taste).is_some_and(|old| {
                    old.memory.sources.first().map(|source| source.message)
                        == said.memory.sources.first().map(|source| source.message)
                }) => {}
            Some(taste) => {
                let named = self.bank.get(taste).map(|old| (object(&old.key), old.memory.form.clone()));
                let goes_too = |old: &&Note| {
                    named.as_ref().is_some_and(|(object, form)| {
                        old.memory.form == *form
                            && old.who == said.who
                            && object.is_within(&old.terms)
                            && !old.shares_message_with(said)
                    })
                };
                let others: Vec<Id> = self
                    .earlier(proposal)
                    .filter(goes_too)
                    .map(|old| old.memory.id)
                    .filter(|&id| id != taste)
                    .collect();
                [taste].into_iter().chain(others).for_each(|id| self.retire(id, Outcome::Ended, proposal, None));
            }
            None if self.was_just_withdrawn(said)
                || self.end_matching(proposal, Outcome::Ended)
                || said.key.is_empty() => {}
            None => self.add_as_past(proposal, Outcome::Ended),
        }
    }

    /// The taste whose object is closest in words to `named`: "Varda" finds "Agnès Varda".
    pub(super) fn taste_for(&self, proposal: &Proposal, named: &Terms) -> Option<Id> {
        let named = object(named);
        let closeness = |old: &Note| {
            let known = object(&old.key);
            let nested = named.is_within(&known) || known.is_within(&named);
            f32::from(is_taste(old) && old.who == proposal.note.who)
                * (known.likeness(&named) + if nested { 0.3 } else { 0.0 })
        };
        self.best(proposal, 0.6, closeness)
    }

    /// "I used to love it, but I've gone off it" is two clauses and one retraction.
    fn was_just_withdrawn(&self, said: &Note) -> bool {
        self.bank.notes().any(|old| {
            old.memory.retired.as_ref().is_some_and(|retired| retired.at == said.memory.learnt)
                && old.key.shared(&said.key) > 0
        })
    }
}

fn is_taste(note: &Note) -> bool {
    matches!(note.memory.form, Form::Taste { .. })
}

fn object(key: &Terms) -> Terms {
    Some(key.without(&MEDIUM)).filter(|object| !object.is_empty()).unwrap_or_else(|| key.clone())
}

fn is_about_the_same(old: &Note, new: &Note) -> bool {
    let (Form::Taste { context: then, .. }, Form::Taste { context: now, .. }) = (&old.memory.form, &new.memory.form)
    else {
        return false;
    };
    let of = |context: &Option<String>| context.as_deref().map(Terms::of);
    old.who == new.who && of(then) == of(now) && object(old.key_or_terms()) == object(new.key_or_terms())
}
