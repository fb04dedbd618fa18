//! A list with a selection, as the panes, the browser, the review and the pickers all have.

use crate::domain::Id;
use crate::tui::keymap::Action;

const PAGE: isize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Nothing,
    Memory(Id),
    Session(Id),
    Project(Id),
    /// A place in some other list.
    Index(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// A short column before the text.
    pub label: String,
    pub text: String,
    /// Quiet words after it.
    pub note: String,
    pub target: Target,
    pub is_muted: bool,
}

#[derive(Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub selected: usize,
    /// The first row in view, which the view keeps.
    pub top: usize,
}

impl Row {
    pub fn new(label: impl Into<String>, text: impl Into<String>, target: Target) -> Self {
        Self { label: label.into(), text: text.into(), target, ..Self::default() }
    }
}

impl Rows {
    pub fn target(&self) -> Target {
        self.rows.get(self.selected).map(|row| row.target).unwrap_or_default()
    }

    /// The selection stays on its thing if that is still there, and otherwise in its place.
    pub fn replace(&mut self, rows: Vec<Row>) {
        let target = self.target();
        self.rows = rows;
        self.step(0);
        if matches!(target, Target::Memory(_) | Target::Session(_)) {
            self.select(target);
        }
    }

    pub fn select(&mut self, target: Target) {
        self.selected = self.rows.iter().position(|row| row.target == target).unwrap_or(self.selected);
    }

    pub fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.rows.len().saturating_sub(1));
    }
}

/// How many rows an action moves by, if it is one that moves.
pub fn movement(action: Action) -> Option<isize> {
    Some(match action {
        Action::Up => -1,
        Action::Down => 1,
        Action::PageUp => -PAGE,
        Action::PageDown => PAGE,
        Action::Top => isize::MIN,
        Action::Bottom => isize::MAX,
        _ => return None,
    })
}
