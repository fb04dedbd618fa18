//! The prompt. The system message is the same all day and the user state rides with the newest turn, so prompt caches
//! keep working.

use jiff::civil::Date;

use crate::domain::{Message, Role};
use crate::memory::recall::UserState;
use crate::models::chat::Turn;
use crate::text::pattern;

const SYSTEM: &str = include_str!("../../assets/prompts/system.md");
const CURRENT: &str = "What I have told you about me:";
const PAST: &str = "No longer true:";

pub fn build(transcript: &[Message], state: &UserState, today: Date) -> Vec<Turn> {
    let mut turns =
        vec![Turn::new(Role::System, SYSTEM.trim_end().replace("{today}", &today.strftime("%A %Y-%m-%d").to_string()))];
    for message in transcript {
        match turns.last_mut() {
            // After a failed reply two user messages meet, which some chat templates refuse.
            Some(last) if last.role == message.role => last.content += &format!("\n\n{}", message.text),
            _ => turns.push(Turn::new(message.role, &message.text)),
        }
    }
    let parts = [(CURRENT, &state.current), (PAST, &state.past)].into_iter().filter(|(_, text)| !text.is_empty());
    // Quotes and not tags, which small models copy into their replies. No remembered text can close them.
    let notes: String = parts
        .map(|(heading, text)| format!("{heading}\n\"\"\"\n{}\n\"\"\"\n", pattern!(r#""{3,}"#).replace_all(text, "\"")))
        .collect();
    if let Some(newest) = turns.last_mut().filter(|_| !notes.is_empty()) {
        newest.content = format!("{notes}\nMy message: {}", newest.content);
    }
    turns
}
