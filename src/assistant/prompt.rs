//! The prompt. The system message is the same all day and the user state rides with the newest turn, so prompt caches
//! keep working.

use anyhow::{Result, ensure};
use jiff::civil::Date;

use crate::domain::{Message, Role};
use crate::memory::Given;
use crate::models::chat::{Turn, estimate_tokens};
use crate::text::pattern;

const PERSONA: &str = "You are Tierce, a helpful assistant in a terminal.";
const SYSTEM: &str = include_str!("../../assets/prompts/system.md");
const CURRENT: &str = "What I have told you about me:";
const PAST: &str = "No longer true:";
/// What a chat template adds to each turn.
const TOKENS_PER_TURN: usize = 8;

pub fn system(persona: &str, today: Date) -> String {
    let persona = if persona.is_empty() { PERSONA } else { persona };
    format!("{persona} {}", SYSTEM.trim_end().replace("{today}", &today.strftime("%A %Y-%m-%d").to_string()))
}

/// One system message, and then turns that alternate, which some chat templates insist on.
pub fn build(transcript: &[Message], given: &Given) -> Vec<Turn> {
    let mut turns = vec![Turn::new(Role::System, &given.system)];
    let kept = transcript.iter().skip(given.left_out).skip_while(|message| message.role != Role::User);
    for message in kept.filter(|message| message.role != Role::System) {
        match turns.last_mut() {
            Some(last) if last.role == message.role => last.content += &format!("\n\n{}", message.text),
            _ => turns.push(Turn::new(message.role, &message.text)),
        }
    }
    let parts =
        [(CURRENT, &given.state.current), (PAST, &given.state.past)].into_iter().filter(|(_, text)| !text.is_empty());
    // Quotes and not tags, which small models copy into their replies. No remembered text can close them.
    let notes: String = parts
        .map(|(heading, text)| format!("{heading}\n\"\"\"\n{}\n\"\"\"\n", pattern!(r#""{3,}"#).replace_all(text, "\"")))
        .collect();
    if let Some(newest) = turns.last_mut().filter(|_| !notes.is_empty()) {
        newest.content = format!("{notes}\nMy message: {}", newest.content);
    }
    turns
}

pub fn tokens(turns: &[Turn]) -> usize {
    turns.iter().map(|turn| estimate_tokens(&turn.content) + TOKENS_PER_TURN).sum()
}

/// How many of the earliest messages must go for a reply to have room. The user state and the newest message never do.
pub fn left_out(transcript: &[Message], given: &Given, context: usize) -> Result<usize> {
    let newest = transcript.len().saturating_sub(1);
    let (room, least) =
        (context - (context / 4).min(4096), tokens(&build(transcript, &Given { left_out: newest, ..given.clone() })));
    ensure!(
        least <= room,
        "this message and its memories take about {least} tokens, and a context of {context} has room for {room}. \
         Shorten it, or give the model a larger context and say so in chat.context_tokens"
    );
    let sizes: Vec<usize> =
        transcript[..newest].iter().map(|message| estimate_tokens(&message.text) + TOKENS_PER_TURN).collect();
    // The start moves in strides of a quarter of the room, so that a prompt cache lasts for several turns.
    let excess = (least + sizes.iter().sum::<usize>()).saturating_sub(room).next_multiple_of((room / 4).max(1));
    let mut dropped = 0;
    let is_start = |&index: &usize| {
        let enough = dropped >= excess && transcript[index].role == Role::User;
        dropped += sizes[index];
        enough
    };
    Ok(if excess == 0 { 0 } else { (0..newest).find(is_start).unwrap_or(newest) })
}
