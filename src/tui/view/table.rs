//! Lays out a Markdown table, wrapping its widest columns until it fits.

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::text::wrap;
use crate::tui::theme::Theme;

pub type Cell = Vec<Span<'static>>;

const GAP: &str = " │ ";

/// The first row is the head.
pub fn rows(table: &[Vec<Cell>], alignments: &[Alignment], width: usize, theme: &Theme) -> Vec<Vec<Span<'static>>> {
    let cells = |spans: &[Span]| spans.iter().map(Span::width).sum::<usize>();
    let widest =
        |column| table.iter().filter_map(|row| row.get(column)).map(|cell: &Cell| cells(cell)).max().unwrap_or(0);
    let room = width.saturating_sub(3 * alignments.len().saturating_sub(1));
    let mut widths: Vec<usize> = (0..alignments.len()).map(|column| widest(column).clamp(1, room.max(1))).collect();
    let fits = |limit: &usize| widths.iter().map(|width| width.min(limit)).sum::<usize>() <= room;
    let limit = (2..=room).rev().find(fits).unwrap_or(2);
    widths.iter_mut().for_each(|width| *width = limit.min(*width));
    let mut rows = Vec::new();
    for (index, row) in table.iter().enumerate() {
        let wrapped: Vec<Vec<Cell>> = row.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width)).collect();
        for line in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
            let cell = |((cell, width), alignment): ((&Vec<Cell>, &usize), &Alignment)| {
                let spans = cell.get(line).cloned().unwrap_or_default();
                let spare = width.saturating_sub(cells(&spans));
                let before = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                [vec![" ".repeat(before).into()], spans, vec![" ".repeat(spare - before).into()]].concat()
            };
            rows.push(
                wrapped
                    .iter()
                    .zip(&widths)
                    .zip(alignments)
                    .map(cell)
                    .collect::<Vec<_>>()
                    .join(&Span::styled(GAP, theme.muted)),
            );
        }
        if index == 0 {
            rows.push(vec![Span::styled(
                widths.iter().map(|&width| "─".repeat(width)).collect::<Vec<_>>().join("─┼─"),
                theme.muted,
            )]);
        }
    }
    rows
}
