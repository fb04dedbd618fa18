//! The message being written, with its attachments and the messages before it.

use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use crate::text::{counted, harmless, secrets, sentences};

#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    pub text: String,
}

impl Attachment {
    pub fn summary(&self) -> String {
        format!("{} ({})", self.name, counted(self.text.lines().count(), "line", "lines"))
    }
}

pub struct Draft {
    pub editor: TextArea<'static>,
    pub attachments: Vec<Attachment>,
    /// Its secrets are to be sent as they are.
    pub unmasked: bool,
    history: Vec<String>,
    /// The place in the history that is shown, and the draft that was there before.
    browsing: Option<(usize, String)>,
}

impl Default for Draft {
    fn default() -> Self {
        Self { editor: editor(""), attachments: Vec::new(), unmasked: false, history: Vec::new(), browsing: None }
    }
}

impl Draft {
    pub fn text(&self) -> String {
        self.editor.lines().join("\n")
    }

    pub fn has_secret(&self) -> bool {
        !secrets::find(&self.text()).is_empty()
    }

    /// As one step that can be undone.
    pub fn replace(&mut self, text: &str) {
        self.editor.select_all();
        self.editor.insert_str(pasteable(text));
        self.editor.cancel_selection();
    }

    /// Empties it. The text can be had back from the history.
    pub fn take(&mut self) -> String {
        let text = self.text().trim().to_owned();
        (self.editor, self.browsing) = (editor(""), None);
        self.history.retain(|earlier| *earlier != text);
        self.history.extend(Some(text.clone()).filter(|text| !text.is_empty()));
        text
    }

    /// The text, in a way that can be undone, or if there is none the last attachment.
    pub fn clear(&mut self) {
        if self.editor.is_empty() {
            self.attachments.pop();
        }
        self.editor.clear();
    }

    pub fn attach(&mut self, file: Attachment) {
        self.attachments.retain(|attached| attached.name != file.name || attached.text != file.text);
        self.attachments.push(file);
    }

    /// Messages from before this run.
    pub fn remember(&mut self, typed: Vec<String>) {
        self.history.splice(0..0, typed);
        self.browsing = None;
    }

    /// Up or down a line or, from the first or last, through the history.
    pub fn step(&mut self, back: bool) {
        let row = self.editor.screen_cursor().row;
        self.editor.move_cursor(if back { CursorMove::Up } else { CursorMove::Down });
        if self.editor.screen_cursor().row != row {
            return;
        }
        let (place, own) = self.browsing.take().unwrap_or_else(|| (self.history.len(), self.text()));
        let next = if back { place.saturating_sub(1) } else { (place + 1).min(self.history.len()) };
        if next != place {
            self.editor = editor(self.history.get(next).unwrap_or(&own));
        }
        self.browsing = (next < self.history.len()).then_some((next, own));
    }
}

/// The text with each attachment after it, fenced so that none is taken for the user's own words.
pub fn with_attachments(text: &str, attachments: &[Attachment]) -> String {
    let fenced =
        attachments.iter().map(|file| format!("\n\n{}", sentences::fenced(&format!("{}:\n{}", file.name, file.text))));
    text.to_owned() + &fenced.collect::<String>()
}

/// With the cursor at the end.
pub fn editor(text: &str) -> TextArea<'static> {
    let mut editor = TextArea::from(pasteable(text).split('\n'));
    editor.set_wrap_mode(WrapMode::WordOrGlyph);
    editor.set_cursor_line_style(Style::default());
    // The terminal's own cursor is shown, so that input methods know where it is.
    editor.set_cursor_style(Style::default());
    editor.set_max_histories(500);
    editor.move_cursor(CursorMove::Bottom);
    editor.move_cursor(CursorMove::End);
    editor
}

pub fn pasteable(text: &str) -> String {
    harmless(&text.replace("\r\n", "\n").replace('\r', "\n")).into_owned()
}
