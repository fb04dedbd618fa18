//! Memories that come ready-made, from another product, a list or a client, and not in the user's own words.

use anyhow::Result;
use jiff::civil::Weekday;

use super::{Intent, Proposal, Transcript, extract};
use crate::domain::{Form, Memory, Origin};
use crate::memory::note::Note;
use crate::models::reader::Reader;
use crate::text::pattern;

/// One proposal for each message of a session that holds saved memories.
pub fn propose(reader: &Reader, transcript: &Transcript, week_start: Weekday) -> Result<Vec<Proposal>> {
    let mut proposals = Vec::new();
    for turn in &transcript.turns {
        let message = &turn.message;
        let Some(read) = extract::on_request(reader, &in_first_person(&message.text), &message.at, week_start)? else {
            continue;
        };
        let mut proposal = second_hand(read, &message.text, Origin::Imported);
        let memory = &mut proposal.note.memory;
        (memory.id, memory.sources) = (message.id.child("saved"), vec![turn.source(0..message.text.len())]);
        proposals.push(proposal);
    }
    Ok(proposals)
}

/// The structure that was read, around the text as it was written.
pub fn second_hand(read: Proposal, text: &str, origin: Origin) -> Proposal {
    let Note { memory, sense, .. } = read.note;
    // An instruction goes into every prompt, which only the user's own word may do.
    let form = if matches!(memory.form, Form::Instruction | Form::Item { .. }) { Form::Statement } else { memory.form };
    let expires = memory.expires.filter(|_| form != Form::Statement);
    let memory = Memory { text: text.trim().to_owned(), form, expires, origin, certainty: 0.8, ..memory };
    Proposal { intent: Intent::Add, confidence: 1.0, note: Note::new(memory, sense), ..read }
}

/// Other products write "User lives in Oslo" or "Lives in Oslo", and the reader knows "I live in Oslo".
pub fn in_first_person(text: &str) -> String {
    let lead = pattern!(
        r"(?i)^\s*(?P<user>(?:the )?user(?P<owner>['’]s)? )?(?P<verb>(?:is|has|does|(?:dis)?likes|loves|hates|enjoys|prefers|lives|works|wants|needs|owns|uses|plays|drives|speaks|plans):? )?"
    );
    let rewritten = lead.replace(text, |found: &regex::Captures| {
        match found.name("verb").map(|verb| verb.as_str().to_lowercase()) {
            verb if found.name("owner").is_some() => format!("My {}", verb.unwrap_or_default()),
            Some(verb) => match verb.trim_end_matches([':', ' ']) {
                "is" => "I am ".to_owned(),
                "has" => "I have ".to_owned(),
                "does" => "I do ".to_owned(),
                verb => format!("I {} ", verb.trim_end_matches('s')),
            },
            None => found.name("user").map_or("", |_| "I ").to_owned(),
        }
    });
    rewritten.into_owned()
}
