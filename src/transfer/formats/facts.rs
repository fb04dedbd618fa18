//! Ready-made memories: mem0's, and plain or Markdown lists of facts.

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::conversation::{Conversation, scalar, time};
use crate::text::{pattern, sentences};

/// More lines than anyone's list of facts about themselves has.
const MOST_FACTS: usize = 10_000;

/// Also one string of a JSON array of facts.
pub fn mem0(record: &Value) -> Result<Conversation> {
    let text = scalar(record).or_else(|| scalar(&record["memory"])).context("its `memory` has no text")?;
    let at = time(record, "updated_at")?.or(time(record, "created_at")?);
    Ok(Conversation::saved(if record.is_string() { "facts" } else { "mem0" }, &text, at))
}

pub fn list(text: &str) -> Result<Vec<Conversation>> {
    let is_text = !text.contains('\0') && !pattern!(r"(?i)\A\s*(?:%PDF|<!doctype|<html|<\?xml|\{\\rtf)").is_match(text);
    ensure!(
        is_text,
        "it is neither JSON, a zip nor plain text; of a ChatGPT export, import the zip or conversations.json"
    );
    let facts = statements(&text.replace("\r\n", "\n").replace('\r', "\n"));
    ensure!(
        facts.len() <= MOST_FACTS,
        "it has over {MOST_FACTS} lines, too many for a list of facts; is it the right file?"
    );
    Ok(facts.iter().map(|fact| Conversation::saved("facts", fact, None)).collect())
}

/// Each list item or line, cut into sentences, without headings, code and markup.
pub fn statements(markdown: &str) -> Vec<String> {
    // A line that is all bold, or ends in a colon, is a heading too. An indented one is no code, as Markdown would have it.
    let markdown = pattern!(r"(?m)^[ \t]*(?:\*\*[^*\n]+\*\*:?|[^\n]{1,60}:)[ \t]*$|^[ \t]+").replace_all(markdown, "");
    let (mut text, mut skipping) = (String::new(), false);
    for event in Parser::new_ext(&markdown, Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS) {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => skipping = true,
            Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => skipping = false,
            Event::Text(words) | Event::Code(words) if !skipping => text += &words,
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Item | Tag::Paragraph) => text.push('\n'),
            _ => {}
        }
    }
    let lead = pattern!(r"^(?:[•‣◦·]\s*|\[[0-9-]{10}\]\.?\s*)+");
    let mut facts: Vec<String> = Vec::new();
    for line in text.lines() {
        let line = lead.replace(line, "");
        for (index, sentence) in sentences::split(&line).into_iter().map(|range| &line[range]).enumerate() {
            match facts.last_mut() {
                // "It is blue" means nothing without the sentence before.
                Some(last) if index > 0 && pattern!(r"^(?:It|This|That|These)\b").is_match(sentence) => {
                    *last += &format!(" {sentence}")
                }
                _ => facts.extend(sentence.contains(char::is_alphabetic).then(|| sentence.to_owned())),
            }
        }
    }
    facts
}
