//! Which act a clause is taken for, and how surely: the reader's opinion, checked against a few turns of phrase.

use anyhow::Result;

use super::site::{self, Site};
use super::{amounts, statements};
use crate::memory::learn::Proposal;
use crate::models::reader::{Act, Mark};
use crate::text::pattern;
use crate::text::words::{self, Terms};

impl Site<'_> {
    /// The remembered acts that the clause has the makings of.
    pub(super) fn allows(&self, act: Act) -> bool {
        match act {
            Act::Log | Act::Fix => !crate::text::amounts::find(self.text()).is_empty(),
            // Forgetting destroys, so it must be asked for in so many words.
            Act::Forget => asks_to_forget(self.text()),
            Act::Doc => {
                pattern!(r"(?i)\b(?:need|have) to \w+ \w").is_match(self.text())
                    && !super::documents::is_document(self.text())
            }
            _ => act.is_remembered(),
        }
    }

    /// A full, careful sentence in which nobody appears is usually about the world, and not about its writer.
    fn is_impersonal(&self) -> bool {
        let sentence = self.turn.text(&self.clause.sentence);
        let someone = pattern!(r"(?i)\b(?:i|me|my|mine|we|us|our|he|she|his|her)\b").is_match(sentence)
            || self.clause.marked(Mark::Who).next().is_some();
        !someone && sentence.starts_with(char::is_uppercase) && sentence.split_whitespace().count() >= 9
    }

    /// The act that the grammar alone gives, where the reader has doubts.
    fn stated_act(&self) -> Option<Act> {
        let (acts, text) = (&self.clause.acts, site::tidy(self.text()));
        let mut things = self.marked(Mark::Thing).peekable();
        let (is_named, points_back) = (things.peek().is_some(), things.all(words::is_anaphor));
        let before = self.turn.text(&(self.clause.sentence.start..self.clause.range.start));
        // "I used to love it, but now I find it slow" turns the stance over, whatever words the second half has.
        let turns = is_named && points_back && acts.any(&[Act::Like, Act::Dislike]) > 0.4;
        let used_to =
            pattern!(r"(?i)\bused to (?:\w+ ){0,2}?(?:(like|love|enjoy|adore|into)|hate|dislike)\b").captures(before);
        if let Some(former) =
            used_to.filter(|_| turns && !pattern!(r"(?i)\b(?:still|again|even more)\b").is_match(text))
        {
            return Some(if former.get(1).is_some() { Act::Dislike } else { Act::Like });
        }
        let plain = [
            (Act::Like, pattern!(r"(?i)^i (?:\w+ly )?(?:love|adore) ")),
            (Act::Dislike, pattern!(r"(?i)^i (?:\w+ly )?(?:hate|loathe|dislike|can['’]?t (?:stand|bear)) ")),
            (Act::Done, pattern!(r"(?i)^i (?:(?:\w+ly|just) )*(?:finished \w+ing|got a?round to) ")),
            (Act::Done, pattern!(r"(?i)\b(?:strike|cross|tick) (?:that|it|them) off\b")),
            (Act::Need, pattern!(r"(?i)\b(?:only|no|never)\b.*\bfrom now on\b|\bfrom now on\W+(?:only|no|never)\b")),
            (Act::Cancel, pattern!(r"(?i)^i no longer (?:need|have) to ")),
        ];
        let is_doubtful = (is_named || text.ends_with(" off") || text.ends_with(" on"))
            && acts.of(Act::Instruct) < 0.3
            && acts.of(acts.likeliest(Act::is_remembered)) < 0.7;
        plain.into_iter().find(|(_, words)| is_doubtful && words.is_match(text)).map(|(act, _)| act)
    }

    pub fn likeliest_act(&self) -> Act {
        let (acts, text) = (&self.clause.acts, self.text());
        let says = |words: &regex::Regex| words.is_match(text);
        let unnamed = self.clause.marked(Mark::Thing).next().is_none();
        if let Some(act) = self.stated_act() {
            return act;
        }
        // A few turns of phrase settle what the reader may weigh wrongly.
        match acts.likeliest(|act| self.allows(act)) {
            Act::Doc => Act::Todo,
            act @ (Act::Like | Act::Dislike) if acts.of(act) < 0.65 && !has_feeling(text) => Act::Progress,
            Act::Finish
                if !says(pattern!(
                    r"(?i)\b(?:done|finish\w*|over|complet\w+|(?:gave|given|giving) up|shelv\w+|cancel\w*|off|abandon\w*|submitted|launched|through|wrapped|end\w*|closed)\b"
                )) && acts.of(Act::Finish) < 0.8 =>
            {
                Act::Progress
            }
            Act::Forget if says(pattern!(r"(?i)\b(?:list|to-?do|tasks|calendar|diary|log)\b")) => Act::Cancel,
            Act::Cut | Act::Cancel if says(pattern!(r"(?i)^\W*(?:\w+\W+){0,3}forget\b")) => Act::Forget,
            Act::Cut => Act::Cancel,
            Act::Like | Act::Dislike
                if says(pattern!(r"(?i)\bused to\b")) && !says(pattern!(r"(?i)\b(?:now|but|lately|than)\b")) =>
            {
                Act::Former
            }
            Act::Like | Act::Dislike if says(pattern!(r"(?i)\b(?:any ?more|no longer)\b")) => Act::Former,
            // The user's own words cannot get the stance wrong, as "Likes …" can.
            Act::Like
                if acts.of(Act::Like) < 0.5 * acts.mass(Act::is_remembered)
                    || says(pattern!(r"(?i)\b(?:never again|no more)\b")) =>
            {
                Act::Progress
            }
            Act::Todo if says(pattern!(r"(?i)\b(?:no longer|don['’]?t need)\b")) => Act::Cancel,
            Act::Todo
                if acts.of(Act::Todo) < 0.6
                    && !says(pattern!(r"(?i)\b(?:needs?|have to|must|gotta|remind|to-?do|list)\b")) =>
            {
                Act::Progress
            }
            Act::Done | Act::Former
                if says(pattern!(r"(?i)\b(?:and|but) (?:\w+ ){0,2}(?:loved|hated|disliked|enjoyed) it\b")) =>
            {
                if says(pattern!(r"(?i)\b(?:hated|disliked)\b")) { Act::Dislike } else { Act::Like }
            }
            Act::Log | Act::Fix | Act::Change if self.allows(Act::Log) && says(pattern!(r"(?i)\bbudget is\b")) => {
                Act::Goal
            }
            Act::Log if unnamed && owns_up(&self.turn.message.text) => Act::Fix,
            Act::Log if acts.of(Act::Log) < 0.5 && acts.any(&[Act::Log, Act::Fix]) < 0.55 => Act::Progress,
            act => act,
        }
    }

    pub fn propose(&self, act: Act) -> Result<Vec<Proposal>> {
        let drafts = match act {
            Act::Log | Act::Fix | Act::Goal => amounts::drafts(self, act)?,
            _ => statements::drafts(self, act),
        };
        let mut confidence = self.clause.acts.mass(|act| self.allows(act));
        let says_little = self.clause.marked(Mark::Thing).next().is_none()
            && !matches!(
                act,
                Act::Log | Act::Fix | Act::Goal | Act::Instruct | Act::Insight | Act::Forget | Act::Former
            );
        let only_starts_a_tally =
            act == Act::Instruct && pattern!(r"(?i)\b(?:count|track|tally|log)\b").is_match(self.text());
        if only_starts_a_tally
            || says_little && (Terms::of(self.text()).len() < 3 || matches!(act, Act::Like | Act::Dislike | Act::Todo))
        {
            confidence *= 0.45;
        } else if act == Act::Put
            || (self.clause.acts.of(act) < 0.3
                && !matches!(act, Act::Event | Act::Progress)
                && self.clause.acts.of(self.clause.act()) < 0.5)
        {
            // Spread over many acts, the reader is guessing.
            confidence *= 0.75;
        }
        if self.stated_act() == Some(act) && self.clause.acts.of(Act::Fiction) < 0.3 {
            confidence = confidence.max(0.75);
        }
        if self.is_impersonal()
            && matches!(act, Act::Fact | Act::Progress | Act::Insight | Act::Like | Act::Dislike | Act::Need | Act::Put)
        {
            confidence *= 0.6;
        }
        drafts.into_iter().map(|(intent, memory)| self.finish(intent, memory, confidence)).collect()
    }
}

fn asks_to_forget(text: &str) -> bool {
    pattern!(r"(?i)\b(?:forget|delete|remove|erase|wipe|scrub|scratch|strike|unremember|drop|bin|never (?:said|told|mentioned)|off the record|(?:not|n['’]?t)\b.{0,30}\b(?:save|keep|kept|remember|store|record)\w*)\b").is_match(text)
}

fn has_feeling(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)\b(?:(?:dis)?lik|lov|enjoy|ador|hat[ei]|loath|prefer|fav|fan|keen|into|fond|appreciat|draw|interest|fascinat",
        r"|obsess|hook|avoid|stand|bear|care|taste|appeal|tired|sick|bor|never|not |no |best|great|good|awful|worst)|n['’]?t\b",
    ))
    .is_match(text)
}

pub fn owns_up(text: &str) -> bool {
    pattern!(r"(?i)\b(?:typo|oops|whoops|i meant|correction|my mistake|make that)\b").is_match(text)
}
