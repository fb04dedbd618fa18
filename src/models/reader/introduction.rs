//! "Hi, I'm Noor, …". The network takes that for the opening of a role-play, so it is read apart from what follows.

use std::ops::Range;

use anyhow::Result;

use super::{Act, Acts, Clause, Mark, Reader};
use crate::text::pattern;

/// What else a capitalised word after "I'm" can be.
const NOT_NAMES: [&str; 4] = ["nationality", "religion", "language", "diet"];

impl Reader {
    /// The clause in which a sentence gives its writer's name, and the rest of the sentence.
    pub(super) fn introduction(&self, text: &str, sentence: &Range<usize>) -> Result<Option<(Clause, Range<usize>)>> {
        let opening = pattern!(concat!(
            r"^(?i:(?:hi|hiya|hello|hey)(?: there)?[ ,]+)(?<said>(?i:i['’]?m|i am|my name(?: is|['’]?s)) ",
            r"(?<name>\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+)?))(?:[.!]*$|(?:,| -| –| and) (?:and )?)"
        ));
        let Some(found) = opening.captures(&text[sentence.clone()]) else { return Ok(None) };
        let is_staged = pattern!(r"(?i)\b(?:pretend|play|roleplay|character|act as|imagine|story|script|translat)");
        let subject = self.read_whole(&found[0])?.map(|whole| self.name_subject(&whole.sense.subject).0);
        if is_staged.is_match(text) || subject.is_some_and(|subject| NOT_NAMES.contains(&subject)) {
            return Ok(None);
        }
        let Some(plain) = self.read_whole(&format!("my name is {}", &found["name"]))? else { return Ok(None) };
        let place = |group: &str| {
            found.name(group).map_or(0..0, |part| sentence.start + part.start()..sentence.start + part.end())
        };
        let clause = Clause {
            range: place("said"),
            sentence: place("said"),
            acts: Acts::only(Act::Fact),
            marks: vec![(Mark::Thing, place("name"))],
            best_thing: None,
            ..plain
        };
        Ok(Some((clause, sentence.start + found[0].len()..sentence.end)))
    }
}
