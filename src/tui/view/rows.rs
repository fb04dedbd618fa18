//! A list of rows. Only those in view are laid out.

use std::collections::BTreeSet;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::text::{Lines, cut, hanging, padded, span};
use crate::domain::Id;
use crate::text::{harmless, one_line};
use crate::tui::app::{Region, Row, Rows, Target};
use crate::tui::theme::Theme;

#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub theme: &'a Theme,
    pub label_width: usize,
    /// A long row takes several lines and is not cut.
    pub wraps: bool,
    pub shows_selection: bool,
    pub marked: Option<&'a BTreeSet<Id>>,
}

impl<'a> Look<'a> {
    pub fn new(theme: &'a Theme, label_width: usize) -> Self {
        Self { theme, label_width, wraps: false, shows_selection: true, marked: None }
    }

    /// The area's first column is for the mark of the selection. Returns how many rows lie below the view.
    pub fn draw(self, frame: &mut Frame, area: Rect, list: &mut Rows, regions: &mut Vec<(Rect, Region)>) -> usize {
        let width = usize::from(area.width);
        let mut room = usize::from(area.height);
        let fits = |&index: &usize| {
            room.checked_sub(self.lines(&list.rows[index], width, false).len()).map(|left| room = left).is_some()
        };
        let highest =
            (0..list.rows.len().min(list.selected + 1)).rev().take_while(fits).last().unwrap_or(list.selected);
        list.top = list.top.clamp(highest, list.selected.max(highest));
        let mut lines = area.rows();
        for (index, row) in list.rows.iter().enumerate().skip(list.top) {
            for line in self.lines(row, width, self.shows_selection && index == list.selected) {
                let Some(place) = lines.next() else { return list.rows.len() - index };
                frame.render_widget(line, place);
                regions.push((place, Region::Row(index)));
            }
        }
        0
    }

    pub fn lines(self, row: &Row, width: usize, is_selected: bool) -> Lines {
        let is_marked =
            matches!(row.target, Target::Memory(id) if self.marked.is_some_and(|marked| marked.contains(&id)));
        let marks = format!(
            "{}{}",
            if is_selected { "›" } else { " " },
            self.marked.map_or("", |_| if is_marked { "*" } else { " " })
        );
        let (muted, plain) = if is_selected {
            (Style::new(), Style::new())
        } else {
            (self.theme.muted, if row.is_muted { self.theme.muted } else { Style::new() })
        };
        let label = span(&format!("{marks}{}", padded(&row.label, self.label_width)), muted);
        let [text, note] = [&row.text, &row.note].map(|text| one_line(&harmless(text)));
        let room = width.saturating_sub(label.width() + 1);
        let lines = if self.wraps {
            let note = if note.is_empty() || text.is_empty() { note } else { format!(" · {note}") };
            hanging(label, &[span(&text, plain), span(&note, muted)], width.saturating_sub(1))
        } else {
            let note = if note.is_empty() { note } else { format!(" {}", cut(&note, room / 2)) };
            vec![Line::from(vec![
                label,
                Span::styled(padded(&text, room.saturating_sub(note.width())), plain),
                Span::styled(note, muted),
            ])]
        };
        if is_selected { lines.into_iter().map(|line| line.style(self.theme.selected)).collect() } else { lines }
    }
}
