//! Parsers for what people type. No I/O and no models.

pub mod amounts;
pub mod categories;
pub mod dates;
mod numbers;
pub mod secrets;
pub mod sentences;
pub mod times;
pub mod words;

use std::borrow::Cow;

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&$source).expect("patterns are fixed in the source"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Replaces control characters, so that no stored or generated text can steer the terminal.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let steers = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c);
    if text.contains(steers) { text.replace('\r', "").replace(steers, "\u{fffd}").into() } else { text.into() }
}

/// JSON on one line that is safe to print, since JSON itself leaves the C1 controls unescaped.
pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let escape =
        |found: &regex::Captures| found[0].chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect::<String>();
    Ok(pattern!(r"[\x7f-\x9f]").replace_all(&serde_json::to_string(value)?, escape).into_owned())
}

/// Text as editors save it: UTF-8, UTF-16, or failing those Windows-1252.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode(bytes).0
}

/// The bytes may be only a file's start, and so end within a character.
pub fn encoding_of(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    let is_cut = |error: std::str::Utf8Error| error.error_len().is_none() && bytes.len() > 1 << 16;
    match (encoding_rs::Encoding::for_bom(bytes), bytes) {
        (Some((encoding, _)), _) => encoding,
        (_, [1..=255, 0, 1..=255, 0, ..]) => encoding_rs::UTF_16LE,
        (_, [0, 1..=255, 0, 1..=255, ..]) => encoding_rs::UTF_16BE,
        _ if str::from_utf8(bytes).err().is_none_or(is_cut) => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters on one line, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    let line = one_line(text);
    if line.chars().count() <= limit {
        return line;
    }
    line.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// `None` if there are no texts.
pub fn common_start(texts: impl Iterator<Item = String>) -> Option<String> {
    texts.reduce(|a, b| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect())
}

pub fn capitalise(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map_or_else(String::new, |first| first.to_uppercase().chain(chars).collect())
}

/// "1 entry", "2 entries".
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_are_defused() {
        assert_eq!(super::harmless("a\x1b[2Jb\r\n\tc\u{9b}"), "a\u{fffd}[2Jb\n\tc\u{fffd}");
    }
}
