//! Ready-made memories: mem0's, and plain or Markdown lists of facts.

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::conversation::{Conversation, scalar, time};
use crate::text::{pattern, sentences, times};

/// More lines than anyone's list of facts about themselves has.
const MOST_FACTS: usize = 10_000;

/// Also one string of a JSON array of facts.
pub fn mem0(record: &Value) -> Result<Conversation> {
    let text = scalar(record).or_else(|| scalar(&record["memory"])).context("its `memory` has no text")?;
    let at = time(record, "updated_at")?.or(time(record, "created_at")?);
    Ok(Conversation::saved(if record.is_string() { "facts" } else { "mem0" }, &text, at))
}

pub fn list(name: &str, text: &str) -> Result<Vec<Conversation>> {
    let is_text = !text.contains('\0') && !pattern!(r"(?i)\A\s*(?:%PDF|<!doctype|<html|<\?xml|\{\\rtf)").is_match(text);
    ensure!(
        is_text,
        "it is neither JSON, a zip nor plain text; of a ChatGPT export, import the zip or conversations.json"
    );
    let is_table = pattern!(r"(?i)\.[ct]sv$").is_match(name) || pattern!(r"\A\w+(?:[,;\t]\w+)+\r?\n").is_match(text);
    ensure!(!is_table, "it is a spreadsheet, which Tierce does not read; write each fact as a line of its own");
    let is_own = pattern!(r"(?mR)\A# Memories$(?s:.*)^# Chats$").is_match(text);
    ensure!(
        !is_own,
        "Tierce's Markdown export is only for reading; to restore, import what plain `tierce export` writes"
    );
    let facts = saved("facts", text, None);
    ensure!(
        facts.len() <= MOST_FACTS,
        "it has over {MOST_FACTS} lines, too many for a list of facts; is it the right file?"
    );
    Ok(facts)
}

/// A memory for each sentence. A line that starts with a date in brackets is of that day.
pub fn saved(format: &'static str, markdown: &str, at: Option<&ZonedDateTime>) -> Vec<Conversation> {
    let mut saved = Vec::new();
    for line in lines(markdown) {
        let lead = pattern!(r"^(?:[•‣◦·]\s*|[0-9]{1,3}\. )?(?:\[([0-9-]{10})\]\.?\s*)?").captures(&line);
        let day = lead.as_ref().and_then(|lead| times::parse(lead.get(1)?.as_str()).ok());
        let line = &line[lead.map_or(0, |lead| lead[0].len())..];
        let mut facts: Vec<String> = Vec::new();
        for sentence in sentences::split(line).into_iter().map(|range| &line[range]) {
            match facts.last_mut() {
                // "It is blue" means nothing without the sentence before.
                Some(last) if pattern!(r"^(?:(?:It|This|That|These)\b|\p{Ll})").is_match(sentence) => {
                    *last += &format!(" {sentence}")
                }
                _ => facts.push(sentence.to_owned()),
            }
        }
        facts.retain(|fact| fact.contains(char::is_alphabetic));
        saved.extend(facts.iter().map(|fact| Conversation::saved(format, fact, day.clone().or(at.cloned()))));
    }
    saved
}

/// Each item, line or table row as plain text, without headings, code, and whatever is struck out or headed as past.
fn lines(markdown: &str) -> Vec<String> {
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    // A line that is all bold is a heading too, and a year is no item's number.
    let markdown = pattern!(r"(?m)^\*\*([^*\n]+)\*\*:?[ \t]*$").replace_all(&markdown, "# $1");
    let markdown = pattern!(r"(?m)^([-* ]*[0-9]{4})\.").replace_all(&markdown, r"$1\.");
    let options = Options::ENABLE_TASKLISTS
        | Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut text, mut parents, mut muted, mut is_past) = (String::new(), Vec::<String>::new(), false, false);
    for (event, range) in Parser::new_ext(&markdown, options).into_offset_iter() {
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        match event {
            Event::Start(Tag::Heading { .. }) => {
                (muted, is_past) = (true, pattern!(r"(?i)no longer|outdated|obsolete").is_match(&markdown[range]))
            }
            Event::Start(
                Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::MetadataBlock(_) | Tag::Strikethrough | Tag::TableHead,
            ) => muted = true,
            Event::End(
                TagEnd::Heading(_)
                | TagEnd::CodeBlock
                | TagEnd::MetadataBlock(_)
                | TagEnd::Strikethrough
                | TagEnd::TableHead,
            ) => muted = false,
            // "Dislikes:" above a list says what each of its items is.
            Event::Start(Tag::List(_)) => {
                parents.push(if last_line.ends_with(':') { format!("{last_line} ") } else { String::new() })
            }
            Event::End(TagEnd::List(_)) => _ = parents.pop(),
            Event::Start(Tag::Item) => {
                text += &format!(
                    "\n{}",
                    parents
                        .last()
                        .filter(|_| markdown[range].split_whitespace().count() < 5)
                        .map_or("", |parent| parent)
                )
            }
            Event::TaskListMarker(is_done) if !is_past => text += if is_done { "Done: " } else { "I need to " },
            Event::Text(words) | Event::Code(words) if !muted && !is_past => text += &words,
            Event::Start(Tag::TableCell) if !last_line.is_empty() && !muted => text += ": ",
            Event::SoftBreak if !parents.is_empty() => text.push(' '),
            Event::Start(Tag::Paragraph)
                if !parents.is_empty() && (last_line.is_empty() || last_line.ends_with(' ')) => {}
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Paragraph | Tag::TableRow | Tag::CodeBlock(_)) => {
                text.push('\n')
            }
            _ => {}
        }
    }
    text.lines()
        .map(|line| line.trim().trim_start_matches("- ").to_owned())
        .filter(|line| !line.ends_with(':'))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_keeps_its_meaning() {
        let list = "# Me\n\n- I am allergic to\n  peanuts\n- Dislikes:\n  - olives\n- ~~I smoke~~\n- [ ] call Ida\n\n\
            | of | is |\n|--|--|\n| height | 2 m |\n\n[2019-03-01] I sail. It is cold.\n\n## No longer true\n\n- I live in Rome";
        let facts = saved("facts", list, None);
        let texts: Vec<&str> = facts.iter().map(|fact| fact.turns[0].text.as_str()).collect();
        assert_eq!(
            texts,
            [
                "I am allergic to peanuts",
                "Dislikes: olives",
                "I need to call Ida",
                "height: 2 m",
                "I sail. It is cold."
            ]
        );
        assert_eq!(facts[4].turns[0].at.as_ref().unwrap().year(), 2019);
    }
}
