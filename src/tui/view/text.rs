//! Wrapping and cutting styled text by the cells that it takes.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use textwrap::{Options, WordSeparator};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::harmless;

pub type Lines = Vec<Line<'static>>;

/// Fit for a cell: no tabs, and nothing that could steer the terminal.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(harmless(text).replace('\t', "    "), style)
}

/// The spans must have come from [`span`].
pub fn wrap(spans: &[Span<'static>], width: usize) -> Vec<Vec<Span<'static>>> {
    let (whole, mut from): (String, usize) = (spans.iter().map(|span| &*span.content).collect(), 0);
    let row = |row: std::borrow::Cow<str>| {
        let start = whole[from..].find(&*row).map_or(from, |at| from + at);
        let (mut offset, end) = (0, (start + row.len()).min(whole.len()));
        from = end;
        let piece = |span: &Span| {
            let own = offset.max(start)..(offset + span.content.len()).min(end);
            offset += span.content.len();
            Some(Span::styled(whole.get(own).filter(|piece| !piece.is_empty())?.to_owned(), span.style))
        };
        spans.iter().filter_map(piece).collect()
    };
    // Unicode's rules, which wide scripts need, would also part `/recall` or a path after a slash.
    let is_wide = whole.width() > whole.chars().count();
    let separator = if is_wide { WordSeparator::UnicodeBreakProperties } else { WordSeparator::AsciiSpace };
    textwrap::wrap(&whole, Options::new(width.max(1)).word_separator(separator)).into_iter().map(row).collect()
}

/// Wrapped, with the label before the first row and room for it before the rest.
pub fn hanging(label: Span<'static>, spans: &[Span<'static>], width: usize) -> Lines {
    let indent = label.width();
    let labels = [label].into_iter().chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    labels
        .zip(wrap(spans, width.saturating_sub(indent)))
        .map(|(label, row)| Line::from([vec![label], row].concat()))
        .collect()
}

pub fn paragraph(text: &str, style: Style, width: usize) -> Lines {
    wrap(&[span(text, style)], width).into_iter().map(Line::from).collect()
}

/// At most `width` cells, with an ellipsis where it was cut.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut room = width.saturating_sub(1);
    let fits = |grapheme: &&str| room.checked_sub(grapheme.width()).map(|left| room = left).is_some();
    text.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

/// Exactly `width` cells.
pub fn padded(text: &str, width: usize) -> String {
    let text = cut(text, width);
    let room = width.saturating_sub(text.width());
    text + &" ".repeat(room)
}

/// A bar for a share from 0 to 1.
pub fn meter(share: f64, cells: usize) -> String {
    let filled = ((share * cells as f64).ceil() as usize).min(cells);
    "█".repeat(filled) + &"░".repeat(cells - filled)
}

pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_stays_whole_and_chinese_fills_its_rows() {
        let rows = |text| paragraph(text, Style::new(), 10).iter().map(Line::to_string).collect::<Vec<_>>();
        assert_eq!(rows("now type /recall"), ["now type", "/recall"]);
        assert_eq!(rows("ok 我住在上海很久"), ["ok 我住在", "上海很久"]);
    }
}
