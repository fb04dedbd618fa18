//! Repeats confirm, contradictions supersede, and related facts coexist.

use super::Consolidator;
use crate::domain::{Form, Id, Kind, Outcome};
use crate::memory::heads::{self, Relation};
use crate::memory::learn::{Intent, Proposal};
use crate::memory::note::Note;
use crate::models::reader::Act;
use crate::text::words::Terms;

/// Subjects of which a person has one at a time, so that a new value replaces the old even when no word says so.
const SINGLE: [&str; 9] = ["name", "age", "home town", "employer", "job", "phone network", "salary", "rent", "school"];

impl Consolidator<'_> {
    pub(super) fn state(&mut self, proposal: &Proposal) {
        let new = &proposal.note;
        let did_something =
            proposal.acts.any(&[Act::Done, Act::Happened, Act::Progress, Act::Finish, Act::Change]) > 0.5;
        if let Some(task) = did_something.then(|| self.matching_task(proposal, 0.65)).flatten() {
            self.retire(task, Outcome::Done, proposal, None);
        }
        if let Some(same) = self.best(proposal, 0.5, |old| repeats(old, proposal)) {
            // Going back to something that was never known to have ended still ends what came between.
            for between in self
                .replaced_by(proposal, 0.5)
                .into_iter()
                .filter(|&id| id != same && proposal.acts.of(Act::Change) > 0.5)
            {
                self.retire(between, Outcome::Replaced, proposal, Some(same));
            }
            return self.confirm(same, proposal);
        }
        let lasting = new.memory.expires.is_none() && proposal.intent != Intent::FinishProject;
        let floor = if new.memory.form == Form::Happening || new.key.is_empty() { 0.7 } else { 0.45 };
        let mut memory = new.memory.clone();
        for old in self
            .returning_from(proposal)
            .map_or_else(|| self.replaced_by(proposal, floor), |interim| vec![interim])
            .into_iter()
            .filter(|_| lasting)
        {
            memory.text =
                self.bank.get(old).and_then(|old| without_old_value(&memory.text, &old.key)).unwrap_or(memory.text);
            self.retire(old, Outcome::Replaced, proposal, Some(new.memory.id));
        }
        self.add_unless_overtaken(Note::new(memory, new.sense.clone()), |later| {
            new.memory.form == Form::Statement && overtakes(new, later)
        });
    }

    pub(super) fn end(&mut self, proposal: &Proposal) {
        if !self.end_matching(proposal, Outcome::Ended) {
            self.add_as_past(proposal, Outcome::Ended);
        }
    }

    /// Retires what the proposal says is over, and tells whether there was any.
    pub(super) fn end_matching(&mut self, proposal: &Proposal, how: Outcome) -> bool {
        let ended = self.replaced_by(proposal, if how == Outcome::Cancelled { 0.6 } else { 0.45 });
        ended.iter().for_each(|&old| self.retire(old, how, proposal, None));
        !ended.is_empty()
    }

    /// For a change back to a value that was once replaced: whatever has stood in its place since.
    fn returning_from(&self, proposal: &Proposal) -> Option<Id> {
        let new = &proposal.note;
        let was_that = |old: &&Note| {
            old.memory.retired.is_some()
                && old.memory.form == Form::Statement
                && new.key.is_within(&old.key)
                && old.is_of_same_person(new)
        };
        let interims = self.bank.notes().filter(was_that).map(|old| self.bank.latest_version(old, |_| false));
        let stands = |interim: &&Note| {
            interim.memory.is_live() && interim.memory.learnt < new.memory.learnt && !new.key.is_within(&interim.terms)
        };
        interims.filter(|_| proposal.acts.of(Act::Change) > 0.4).find(stands).map(|interim| interim.memory.id)
    }

    /// The likeliest memory, any other that is as clear, and those about the same outdated value.
    fn replaced_by(&self, proposal: &Proposal, floor: f32) -> Vec<Id> {
        let score = |old: &Note| replaces(old, proposal);
        let is_news = |old: &Note| {
            !(proposal.acts.of(Act::Change) > 0.5
                && proposal.note.key.is_within(&old.terms)
                && old.key.shared(&proposal.note.key) > 0)
        };
        let Some(first) =
            self.best(proposal, floor, |old| f32::from(is_news(old)) * score(old)).and_then(|id| self.bank.get(id))
        else {
            return Vec::new();
        };
        let outdated = first.key.without(&proposal.note.terms);
        let also = |old: &&Note| {
            old.memory.id == first.memory.id
                || score(old) >= 0.75
                || (outdated.is_within(&old.terms) && old.who == first.who && score(old) >= 0.05)
        };
        self.earlier(proposal).filter(also).map(|old| old.memory.id).collect()
    }
}

/// "Left Acme and joined Initech" is kept as "joined Initech", so that what holds never names what does not.
fn without_old_value(text: &str, old: &Terms) -> Option<String> {
    let joint = crate::text::pattern!(r",? (?:and|so|but) |[,;] ")
        .find_iter(text)
        .find(|joint| old.is_within(&Terms::of(&text[..joint.start()])))?;
    let rest = Terms::of(&text[joint.end()..]);
    (rest.len() >= 2 && rest.shared(old) == 0).then(|| text[joint.end()..].to_owned())
}

fn repeats(old: &Note, proposal: &Proposal) -> f32 {
    let new = &proposal.note;
    let plain = |note: &Note| matches!(note.memory.form, Form::Statement | Form::Constraint);
    let comparable = (old.memory.form == new.memory.form || plain(old) && plain(new))
        && (new.memory.form != Form::Happening || old.memory.held == new.memory.held);
    let denies = |note: &Note| crate::text::pattern!(r"(?i)\b(?:not|no|never)\b|n['’]?t\b").is_match(&note.memory.text);
    let expired = old.memory.expires.is_some_and(|last| last < new.memory.held);
    let is_close = new.terms.is_within(&old.terms) || new.key.is_within(&old.terms);
    if !comparable || !is_close || expired || denies(old) != denies(new) || old.who.is_empty() != new.who.is_empty() {
        0.0
    } else if new.terms.is_within(&old.terms) && new.terms.len() * 2 >= old.terms.len() {
        1.0
    } else if new.key.is_within(&old.terms) && new.terms.without(&old.terms).len() <= 2 {
        // With more new words than that it says something new, however close it is.
        heads::shipped().relation(old, new, &proposal.acts, Relation::Repeats)
    } else {
        0.0
    }
}

fn replaces(old: &Note, proposal: &Proposal) -> f32 {
    let new = &proposal.note;
    let unrelated = old.terms.shared(&new.terms) == 0
        && old.sense.subject.cosine(&new.sense.subject) < 0.55
        && old.sense.text.cosine(&new.sense.text) < 0.35;
    // Most are, and this runs for every memory.
    if unrelated && proposal.target.is_none() && !new.key.is_within(&old.terms) {
        return 0.0;
    }
    let named_as_old = proposal.old.iter().any(|value| Terms::of(value).is_within(&old.terms));
    let is_origin = |note: &Note| {
        crate::text::pattern!(r"(?i)\b(?:i(?:['’]?m| am) from|originally|born in|grew up)\b")
            .is_match(&note.memory.text)
    };
    let changeable = match old.memory.form {
        // Moving house does not change where someone comes from.
        Form::Statement if is_origin(old) && !is_origin(new) && !named_as_old => false,
        Form::Statement => old.memory.kind == new.memory.kind || old.memory.kind == Kind::Fact,
        // Losing an allergy by mistake is the worst thing that memory can do, so it must be named, or plainly revised.
        Form::Constraint => {
            let revises = proposal.acts.any(&[Act::Change, Act::Ended, Act::Former]) > 0.5
                || heads::marks_change(&new.memory.text);
            revises
                && (old.key_or_terms().without(&old.who).shared(&new.terms) > 0
                    || old.sense.subject.cosine(&new.sense.subject) > 0.9)
        }
        Form::Instruction => new.memory.form == Form::Instruction || proposal.intent == Intent::Cancel,
        Form::Event { .. } => {
            old.memory.is_upcoming(new.memory.held) && proposal.acts.any(&[Act::Change, Act::Cancel, Act::Ended]) > 0.5
        }
        // "Bought a Fiesta" gives the car as surely as "I drive a Fiesta".
        Form::Happening => proposal.acts.any(&[Act::Change, Act::Cancel, Act::Ended]) > 0.5,
        Form::Taste { .. } => named_as_old,
        _ => false,
    };
    // What is known of one person is not undone by news that does not mention them.
    let of_another = old.memory.about.is_some()
        && old.who.shared(&new.terms) + old.key.shared(&new.terms) == 0
        && old.sense.subject.cosine(&new.sense.subject) < 0.7;
    let signals_change = heads::marks_change(&new.memory.text)
        || proposal.intent != Intent::Add
        || proposal.acts.of(Act::Change) > 0.25
        || old.sense.subject.cosine(&new.sense.subject) > 0.8
        || takes_its_place(old, new);
    // A name that is said to be over needs no more evidence than the name.
    let is_name = |name: &str| name.starts_with(char::is_uppercase) && old.memory.text.contains(name);
    let names_it = proposal.intent == Intent::End
        && new.key.is_within(&old.terms)
        && (new.key.shared(&old.key) > 0 || new.memory.value.as_deref().is_some_and(is_name));
    if names_it
        && old.memory.form == Form::Statement
        && !old.shares_message_with(new)
        && proposal.acts.of(Act::Ended) > 0.9
    {
        return 0.8;
    }
    if !changeable
        || of_another
        || ((unrelated || !signals_change) && proposal.target.is_none())
        || old.shares_message_with(new)
    {
        return 0.0;
    }
    let learnt = heads::shipped().relation(old, new, &proposal.acts, Relation::Replaces);
    let ends_it =
        matches!(proposal.intent, Intent::End | Intent::Withdraw | Intent::Cancel) && new.key.is_within(&old.terms);
    if proposal.target == Some(old.memory.id) || named_as_old || ends_it {
        learnt.powf(0.3)
    } else if takes_its_place(old, new)
        || (proposal.acts.of(Act::Change) > 0.5
            && old.is_of_same_person(new)
            && old.sense.subject.cosine(&new.sense.subject) > 0.75)
    {
        learnt.max(0.6)
    } else {
        learnt
    }
}

fn takes_its_place(old: &Note, new: &Note) -> bool {
    let single = old.memory.subject == new.memory.subject
        && old.memory.subject.as_deref().is_some_and(|subject| SINGLE.contains(&subject));
    let both_valued =
        !old.key.is_empty() && !new.key.is_empty() && old.key.shared(&new.terms) + new.key.shared(&old.terms) == 0;
    single && both_valued && old.who == new.who && old.terms.without(&old.key).shared(&new.terms) > 0
}

/// For a statement that arrives after a newer one was learnt.
fn overtakes(old: &Note, later: &Note) -> bool {
    let acts = crate::models::reader::Acts::only(Act::Change);
    later.memory.form == Form::Statement
        && (takes_its_place(old, later)
            || heads::is_news_of(old, later)
            || heads::shipped().relation(old, later, &acts, Relation::Replaces) > 0.75)
}
