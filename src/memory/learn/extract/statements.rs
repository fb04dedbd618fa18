//! Facts, tastes, tasks, events and the ways in which they end.

use anyhow::Result;
use jiff::ToSpan;

use super::site::{Site, phrase, tidy};
use crate::domain::{Form, Kind, Memory, Stance, Tense};
use crate::memory::learn::{Intent, Proposal, Turn};
use crate::models::reader::{Act, Mark};
use crate::text::dates::{self, Lean};
use crate::text::words::{self, Terms};
use crate::text::{capitalise, pattern, sentences, shorten};

/// How long a passing state lasts when it names no end.
const PASSING_DAYS: i64 = 7;

pub fn drafts(site: &Site, act: Act) -> Vec<(Intent, Memory)> {
    if Terms::of(&site.wording()).is_empty() && !matches!(act, Act::Forget | Act::Former | Act::Done | Act::Cancel) {
        return Vec::new();
    }
    let is_supposed =
        pattern!(r"(?i)^(?:(?:what )?if (?:i|we) (?:was to|were|ever|won)|suppose|supposing|hypothetically)\b");
    if is_supposed.is_match(tidy(site.text())) && !matches!(act, Act::Instruct | Act::Forget | Act::Need) {
        return Vec::new();
    }
    let plain = |form| site.draft(form, site.wording(), 0);
    let one = match act {
        Act::Like => return tastes(site, Stance::Likes),
        Act::Dislike => return tastes(site, Stance::Dislikes),
        Act::Todo => return tasks(site),
        Act::Former => return each_thing(site, Intent::Withdraw, Form::Statement),
        Act::Done => return each_thing(site, Intent::Complete, Form::Happening),
        Act::Cancel => return each_thing(site, Intent::Cancel, Form::Happening),
        Act::Forget => return forgetting(site),
        Act::Event => (Intent::Add, event(site)),
        Act::Move => (Intent::Reschedule, event(site)),
        Act::Happened => (Intent::Add, happening(site)),
        Act::Finish => (Intent::FinishProject, happening(site)),
        Act::Ended => (Intent::End, Memory { tense: Tense::Past, ..plain(Form::Statement) }),
        Act::Project => (Intent::StartProject, plain(Form::Statement)),
        Act::Need => (Intent::Add, plain(Form::Constraint)),
        Act::Instruct if !is_only_about_oneself(site.text()) => (Intent::Add, plain(Form::Instruction)),
        Act::Insight => (Intent::Add, Memory { kind: Kind::Insight, subjective: true, ..plain(Form::Statement) }),
        Act::Passing => {
            let today = site.turn.message.at.date();
            let named_end = site.when(Lean::Future).map(|period| period.last).filter(|&last| last > today);
            let expires = Some(named_end.unwrap_or(today.saturating_add(PASSING_DAYS.days())));
            (Intent::Add, Memory { expires, importance: 0.3, ..plain(Form::Statement) })
        }
        _ => (Intent::Add, plain(Form::Statement)),
    };
    vec![one]
}

/// An instruction goes with every reply, so talk of oneself that asks nothing of the assistant is never taken for one.
fn is_only_about_oneself(text: &str) -> bool {
    let asks = pattern!(concat!(
        r"(?i)\b(?:you|your|u|me|pl[sz]|please|answer\w*|repl\w+|respon\w+|expla\w+|prefer|want|like|need|rather|",
        r"when|whenever|if|unless|always|never|now on|in future|going forward)\b|^(?:don['’]?t|no|stop|use|keep|give|write|skip)\b"
    ));
    pattern!(r"(?i)\bi\b").is_match(text) && !asks.is_match(tidy(text))
}

/// A sentence in another language is kept whole, since nothing can be said of its parts.
pub fn verbatim(site: &Site) -> Result<Vec<Proposal>> {
    let sentence = site.turn.text(&site.clause.sentence);
    if site.clause.range.start > site.clause.sentence.start
        || sentence.ends_with(['?', '？'])
        || Terms::of(sentence).len() < 3
    {
        return Ok(Vec::new());
    }
    let mut memory = site.draft(Form::Verbatim, sentence.to_owned(), 0);
    (memory.subject, memory.value, memory.about, memory.importance) = (None, None, None, 0.4);
    memory.sources = vec![site.turn.source(site.clause.sentence.clone())];
    Ok(vec![site.finish(Intent::Add, memory, 0.8)?])
}

/// "Moss" is a fact only with "What is your dog called?", which explains it but is not itself evidence.
pub fn answer(site: &Site, before: Option<&Turn>) -> Result<Vec<Proposal>> {
    let Some(asked) = before.filter(|turn| turn.clauses.is_empty()).map(|turn| &turn.message.text) else {
        return Ok(Vec::new());
    };
    let question = sentences::split(asked).pop().map_or("", |range| &asked[range]);
    let personal = pattern!(r"(?i)\b(?:your|do you|are you|is (?:he|she)|his|her)\b.*\?$").is_match(question);
    let an_offer = pattern!(r"(?i)\b(?:would you|want|need|help|mean|today|day)\b").is_match(question);
    if !personal || an_offer || Terms::of(site.text()).is_empty() {
        return Ok(Vec::new());
    }
    let text = format!("{} (asked \"{}\")", tidy(site.text()), shorten(question, 90));
    let Some(topic) = site.reader.read_whole(question)? else { return Ok(Vec::new()) };
    let clause = crate::models::reader::Clause { sense: topic.sense, ..site.clause.clone() };
    let site = Site { clause: &clause, ..*site };
    let memory = Memory { value: Some(tidy(site.text()).to_owned()), ..site.draft(Form::Statement, text, 0) };
    Ok(vec![site.finish(Intent::Add, memory, clause.acts.of(Act::Answer))?])
}

fn tastes(site: &Site, stance: Stance) -> Vec<(Intent, Memory)> {
    let context = site.marked(Mark::When).next().map(str::to_owned);
    let form = Form::Taste { stance, context: context.clone() };
    let things = site.things();
    if things.is_empty() {
        return vec![(Intent::Add, site.draft(form, site.wording(), 0))];
    }
    let verb = if stance == Stance::Likes { "likes" } else { "dislikes" };
    // An author or actor is marked as a person too, but the taste is someone else's only if they are said to have it.
    let has_it = pattern!(
        r"(?i)\b(?:(?:dis)?likes|loves|adores|hates|loathes|enjoys|prefers|won['’]?t|doesn['’]?t|can['’]?t|obsessed|mad|fan|favou?rite|into)\b"
    );
    let is_own = pattern!(r"(?i)^(?:\w+ )?i\b").is_match(tidy(site.text()));
    let about = site.about().filter(|who| !is_own && has_it.is_match(site.text()) && !things.contains(who));
    let lead = about.as_ref().map_or_else(|| capitalise(verb), |who| format!("{who} {verb}"));
    let taste = |(ordinal, thing): (usize, String)| {
        let text = format!("{lead} {thing}{}", context.as_ref().map_or(String::new(), |context| format!(" {context}")));
        (Intent::Add, Memory { value: Some(thing), about: about.clone(), ..site.draft(form.clone(), text, ordinal) })
    };
    things.iter().cloned().enumerate().map(taste).collect()
}

fn tasks(site: &Site) -> Vec<(Intent, Memory)> {
    let form = Form::Task { due: site.when(Lean::Future).map(|period| period.last) };
    let mut titles = site.things();
    if (titles.len() <= 1 || titles.iter().any(|title| !title.contains(' ')))
        && !site.marked(Mark::Thing).any(words::is_anaphor)
    {
        // One task runs from its verb to the end of its phrase, wherever the marks stop.
        let text = site.calendar(Lean::Future).strip(site.text());
        let after_lead = || {
            pattern!(r"(?i)\b(?:needs? to|have to|got to|gotta|must|remind me to) (?:also |really |still )?")
                .find(&text)
                .map(|lead| lead.end())
        };
        let marked = titles.first().and_then(|title| text.find(title.split(' ').next()?));
        let rest = &text[after_lead().or(marked).unwrap_or(0)..];
        let next_task = pattern!(
            r"(?i)(?:,| and|, and) (?:also |to |then )?((?:get|call|ring|book|buy|pay|send|renew|return|order|fix|email|pick|take|cancel|sort|clean|have|post|file)\b)"
        );
        let starts: Vec<usize> = [0]
            .into_iter()
            .chain(next_task.captures_iter(rest).filter_map(|found| Some(found.get(1)?.start())))
            .chain([rest.len()])
            .collect();
        let tail = pattern!(
            r"(?i)[,;!–—]| (?:soon|later|at some point|sometime|so|because|which|(?:put that on|to) (?:my|the) (?:to-?do|list))\b"
        );
        titles = starts
            .windows(2)
            .filter_map(|pair| tail.split(&rest[pair[0]..pair[1]]).next())
            .map(|title| phrase(tidy(title)))
            .collect();
    }
    titles.retain(|title| !Terms::of(title).without(&Terms::of("list todo")).is_empty());
    let task = |(ordinal, title): (usize, &String)| {
        let title = site.calendar(Lean::Future).strip(title);
        (Intent::Add, Memory { value: Some(title.clone()), ..site.draft(form.clone(), title, ordinal) })
    };
    titles.iter().enumerate().map(task).collect()
}

/// One proposal for each thing that the clause takes back, or one for the clause if it names none.
fn each_thing(site: &Site, intent: Intent, form: Form) -> Vec<(Intent, Memory)> {
    let mut things: Vec<Option<String>> = site.things().into_iter().map(Some).collect();
    if things.is_empty() {
        things.push(None);
    }
    let held = site
        .when(Lean::Past)
        .filter(|_| intent == Intent::Complete)
        .map_or(site.turn.message.at.date(), |period| period.first);
    let draft =
        |(ordinal, value)| (intent, Memory { value, held, ..site.draft(form.clone(), site.wording(), ordinal) });
    things.into_iter().enumerate().map(draft).collect()
}

/// "I shouldn't have told you about my debts. Forget it" names its topic in the words before.
fn forgetting(site: &Site) -> Vec<(Intent, Memory)> {
    let mut requests = each_thing(site, Intent::Forget, Form::Statement);
    let before = site.turn.text(&(0..site.clause.range.start));
    if site.marked(Mark::Thing).all(words::is_anaphor) && Terms::of(before).len() >= 3 {
        requests.truncate(1);
        for (_, memory) in &mut requests {
            (memory.text, memory.value) = (before.trim().to_owned(), Some(before.trim().to_owned()));
            memory.sources = vec![site.turn.source(0..site.clause.range.end)];
        }
    }
    requests
}

fn event(site: &Site) -> Memory {
    let when = site.when(Lean::Future);
    let mut memory = site.draft(Form::Event { dated: when.is_some() }, site.wording(), 0);
    if let Some(period) = when {
        (memory.held, memory.expires) = (period.first, Some(period.last));
        if dates::without_iso(&memory.text) == memory.text {
            memory.text += &format!(" ({period})");
        }
    }
    memory
}

fn happening(site: &Site) -> Memory {
    let mut memory = site.draft(Form::Happening, site.wording(), 0);
    memory.held = site.when(Lean::Past).map_or(memory.held, |period| period.first);
    memory
}
