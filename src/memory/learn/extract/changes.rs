//! "Sold the van, I cycle now" is an ending and a new state. Kept whole, what holds would name what does not.

use std::ops::Range;

use anyhow::Result;

use super::site::{Site, tidy};
use crate::domain::{Form, Memory, Tense};
use crate::memory::learn::{Intent, Proposal};
use crate::models::reader::{Act, Acts, Clause, Mark};
use crate::text::dates::Lean;
use crate::text::pattern;
use crate::text::words::{self, Terms};

/// The new state and then each ending, if the clause has an ending in so many words.
pub fn split(site: &Site) -> Result<Option<Vec<Proposal>>> {
    let is_change =
        site.clause.acts.any(&[Act::Change, Act::Ended, Act::Happened, Act::Fact, Act::Progress, Act::Former]) >= 0.3
            || site.likeliest_act() == Act::Dislike;
    let (mut endings, mut rest) = (Vec::new(), Vec::new());
    for part in parts(site).into_iter().filter(|_| is_change) {
        match ended(site, &part) {
            Some(name) => endings.push((part, name)),
            None if Terms::of(site.turn.text(&part)).is_empty() => {}
            None => rest.push(part),
        }
    }
    let (Some((first, _)), Some((last, _))) = (endings.first(), endings.last()) else { return Ok(None) };
    let after: Vec<&Range<usize>> = rest.iter().filter(|part| part.start >= last.end).collect();
    let kept = if after.is_empty() { rest.iter().filter(|part| part.end <= first.start).collect() } else { after };
    let kept = kept.first().zip(kept.last()).map(|(first, last)| first.start..last.end);
    // Whatever else is said beside an ending is usually its reason, unless it is worded as news.
    let is_news = |part: &Range<usize>| {
        site.clause.acts.of(Act::Change) > 0.3 || crate::memory::heads::marks_change(site.turn.text(part))
    };
    let confidence = site.clause.acts.mass(Act::is_remembered);
    let mut proposals = Vec::new();
    if let Some(part) = kept.filter(is_news) {
        let clause = Clause { acts: site.clause.acts.clone(), ..narrowed(site.clause, part, Act::Change) };
        let site = Site { clause: &clause, ..*site };
        let proposal = site.finish(Intent::Add, site.draft(Form::Statement, site.wording(), 0), confidence)?;
        proposals.push(Proposal { old: endings.iter().map(|(_, name)| name.clone()).collect(), ..proposal });
    }
    for (part, name) in endings {
        let clause = narrowed(site.clause, part, Act::Ended);
        let site = Site { clause: &clause, ..*site };
        let memory = Memory {
            value: Some(name),
            about: None,
            tense: Tense::Past,
            ..site.draft(Form::Statement, site.wording(), 0)
        };
        proposals.push(site.finish(Intent::End, memory, confidence)?);
    }
    Ok(Some(proposals))
}

fn parts(site: &Site) -> Vec<Range<usize>> {
    let start = site.clause.range.start;
    let joints = pattern!(r",? (?:and|so|but|then) |[,;] ")
        .find_iter(site.text())
        .map(|joint| (start + joint.start(), start + joint.end()));
    let bounds: Vec<(usize, usize)> =
        [(start, start)].into_iter().chain(joints).chain([(site.clause.range.end, 0)]).collect();
    bounds.windows(2).map(|pair| pair[0].1..pair[1].0).filter(|part| !part.is_empty()).collect()
}

/// What the part says is over.
fn ended(site: &Site, part: &Range<usize>) -> Option<String> {
    let ending = pattern!(concat!(
        r"(?i)^(?:(?:i|we|they|ive|weve)(?:['’]ve)? )?(?:(?:have|had|just|finally|also|am|fully) )*",
        r"(?:sold|closed|cancell?ed|quit|dropped|ditched|scrapped|dumped|sacked|g[ai]ven? up(?: on)?|got rid of|(?:done|finished) with",
        r"|(?:good)?bye|(?:came|come|taken me|took me) off|packed in|moved out of|no more) (?P<object>[^0-9]{2,40})$",
        r"|^(?P<subject>.{2,40}?) (?:has |have |got |finally )?(?:retired|resigned|transferred|closed(?: down)?|shut(?: down)?|went on (?:leave|sabbatical))$",
    ));
    let text = site.calendar(Lean::Past).strip(tidy(site.turn.text(part)));
    let found = ending.captures(text.trim())?;
    let phrase = found.name("object").or(found.name("subject"))?.as_str();
    // "Dropped Mia at school" and "closed on the house" end nothing.
    let goes_on = pattern!(r"(?i)\b(?:at|to|for|off|in|on|into|out|by|with|from|because)\b").is_match(phrase);
    let name = pattern!(r"\b\p{Lu}[\p{L}.]+(?: \p{Lu}\p{L}+)*")
        .find_iter(phrase)
        .map(|name| name.as_str())
        .find(|name| !Terms::of(name).is_empty());
    let name = name.unwrap_or(phrase);
    (!goes_on && !words::is_anaphor(name) && !Terms::of(name).is_empty()).then(|| name.to_owned())
}

fn narrowed(clause: &Clause, range: Range<usize>, act: Act) -> Clause {
    let inside = |span: &Range<usize>| range.start <= span.start && span.end <= range.end;
    // The old value is in the other part, so one marked here is the new.
    let marks = clause
        .marks
        .iter()
        .filter(|(_, span)| inside(span))
        .map(|(mark, span)| (if *mark == Mark::Old { Mark::Thing } else { *mark }, span.clone()));
    Clause {
        marks: marks.collect(),
        best_thing: clause.best_thing.clone().filter(inside),
        acts: Acts::only(act),
        range,
        ..clause.clone()
    }
}
