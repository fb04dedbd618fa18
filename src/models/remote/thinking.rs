//! Parts reasoning that is written inline, between `<think>` tags, from the answer.

use crate::models::chat::Piece;

const OPENERS: [&str; 2] = ["<think>", "<thought>"];
const CLOSERS: [&str; 2] = ["</think>", "</thought>"];

#[derive(Default)]
pub struct Splitter {
    stage: Stage,
    /// What may be the start of a tag.
    held: String,
    backticks: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Starting,
    Reasoning,
    /// No opener came, but some templates put it in the prompt, so a closer still may.
    Doubtful,
    Answering,
}

impl Splitter {
    pub fn push(&mut self, text: &str, emit: &mut impl FnMut(Piece)) {
        self.held += text;
        if self.stage == Stage::Starting {
            let start = self.held.trim_start();
            if let Some(rest) = OPENERS.iter().find_map(|opener| start.strip_prefix(opener)) {
                (self.stage, self.held) = (Stage::Reasoning, rest.to_owned());
            } else if OPENERS.iter().any(|opener| opener.starts_with(start)) {
                return;
            } else {
                self.stage = Stage::Doubtful;
            }
        }
        let closer = CLOSERS.iter().find_map(|closer| Some((self.held.find(closer)?, closer.len())));
        if let Some((at, length)) = closer.filter(|_| self.stage != Stage::Answering) {
            self.release(at, emit);
            // In backticks the tag is being talked about.
            if self.stage == Stage::Reasoning || self.backticks.is_multiple_of(2) {
                (self.stage == Stage::Doubtful).then(|| emit(Piece::WasReasoning));
                self.held.drain(..length);
            }
            self.stage = Stage::Answering;
        }
        let may_close = |at: &usize| {
            self.stage != Stage::Answering && CLOSERS.iter().any(|closer| closer.starts_with(&self.held[*at..]))
        };
        self.release(self.held.rfind('<').filter(may_close).unwrap_or(self.held.len()), emit);
    }

    pub fn finish(&mut self, emit: &mut impl FnMut(Piece)) {
        self.release(self.held.len(), emit);
    }

    fn release(&mut self, length: usize, emit: &mut impl FnMut(Piece)) {
        let text: String = self.held.drain(..length).collect();
        self.backticks += text.matches('`').count();
        if !text.is_empty() {
            emit(if self.stage == Stage::Reasoning { Piece::Reasoning(text) } else { Piece::Text(text) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_found_however_the_stream_is_cut() {
        for (whole, reasoning, answer) in [
            ("<think>a < b</think>Yes", "a < b", "Yes"),
            ("hmm</think>Yes </think>", "hmm", "Yes </think>"),
            ("Write `</think>` to end it <", "", "Write `</think>` to end it <"),
            ("<th>", "", "<th>"),
        ] {
            for size in 1..=whole.len() {
                let (mut splitter, mut found) = (Splitter::default(), (String::new(), String::new()));
                let mut emit = |piece| match piece {
                    Piece::Reasoning(text) => found.0 += &text,
                    Piece::Text(text) => found.1 += &text,
                    _ => found.0 = std::mem::take(&mut found.1),
                };
                whole
                    .as_bytes()
                    .chunks(size)
                    .for_each(|chunk| splitter.push(str::from_utf8(chunk).unwrap(), &mut emit));
                splitter.finish(&mut emit);
                assert_eq!((found.0.as_str(), found.1.as_str()), (reasoning, answer), "{whole} by {size}");
            }
        }
    }
}
