//! Markdown as lines, for a text that may still be growing.

use std::collections::HashMap;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::code::Highlighter;
use super::table::{self, Cell};
use super::text::{Lines, span, wrap};
use crate::tui::theme::Theme;

/// Only the last two blocks are laid out again as text arrives, since a new line can change the block before it too.
#[derive(Default)]
pub struct Markdown {
    pub lines: Lines,
    /// The bytes and the lines that are settled.
    settled: (usize, usize),
    /// By where each block starts.
    code: HashMap<usize, Highlighter>,
}

struct Writer<'a> {
    lines: &'a mut Lines,
    theme: &'a Theme,
    width: usize,
    /// For each open quote and item: what goes before its next row, and before those after that.
    margins: Vec<(Span<'static>, Span<'static>)>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    inline: Cell,
    /// A link's address and where its text starts.
    link: Option<(String, usize)>,
    table: (Vec<Alignment>, Vec<Vec<Cell>>),
    needs_gap: bool,
}

impl Markdown {
    /// `text` is the last one with more at its end, and the width is the same.
    pub fn update(&mut self, text: &str, width: usize, theme: &Theme) {
        let (from, kept) = self.settled;
        self.lines.truncate(kept);
        let mut writer = Writer {
            needs_gap: kept > 0,
            lines: &mut self.lines,
            margins: Vec::new(),
            lists: Vec::new(),
            styles: Vec::new(),
            inline: Vec::new(),
            link: None,
            table: Default::default(),
            theme,
            width,
        };
        let (mut depth, mut blocks, mut code) = (0, Vec::new(), None::<(String, String)>);
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for (event, range) in Parser::new_ext(&text[from..], options).into_offset_iter() {
            if depth == 0 {
                blocks.push((text[..from + range.start].rfind('\n').map_or(0, |end| end + 1), writer.lines.len()));
            }
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
            match (event, &mut code) {
                (Event::Start(Tag::CodeBlock(kind)), _) => {
                    let label =
                        if let CodeBlockKind::Fenced(label) = &kind { label.split([' ', ',']).next() } else { None };
                    code = Some((label.unwrap_or_default().to_lowercase(), String::new()));
                }
                (Event::Text(more), Some((_, source))) => *source += &more,
                (Event::End(TagEnd::CodeBlock), _) => {
                    let (language, source) = code.take().unwrap_or_default();
                    writer.code(self.code.entry(from + range.start).or_default().lines(&language, &source, theme));
                }
                (event, _) => writer.write(event),
            }
        }
        self.settled = blocks.len().checked_sub(2).map_or(self.settled, |last_but_one| blocks[last_but_one]);
        self.code.retain(|&start, _| start >= self.settled.0);
    }
}

impl Writer<'_> {
    fn write(&mut self, event: Event) {
        let (style, theme) = (self.styles.last().copied().unwrap_or_default(), self.theme);
        match event {
            Event::Text(text) | Event::InlineMath(text) | Event::DisplayMath(text) | Event::Html(text) => {
                self.inline.push(span(&text, style))
            }
            Event::InlineHtml(tag) => self.inline.push(span(if tag.starts_with("<br") { "\n" } else { &tag }, style)),
            Event::Code(text) => self.inline.push(span(&text, style.patch(theme.code))),
            // A model that breaks a line means it, as in a poem or an address.
            Event::SoftBreak | Event::HardBreak => self.inline.push("\n".into()),
            Event::TaskListMarker(done) => self.inline.push(if done { "[x] " } else { "[ ] " }.into()),
            Event::FootnoteReference(_) => {}
            Event::Rule => {
                self.row(vec![Span::styled("─".repeat(self.room()), theme.muted)]);
                self.needs_gap = true;
            }
            Event::Start(tag) => self.open(tag, style),
            Event::End(tag) => self.close(tag),
        }
    }

    fn open(&mut self, tag: Tag, style: Style) {
        match tag {
            Tag::Emphasis => self.styles.push(style.italic()),
            Tag::Strong | Tag::TableHead => self.styles.push(style.bold()),
            Tag::Strikethrough => self.styles.push(style.crossed_out()),
            Tag::Heading { level, .. } => {
                self.flush();
                self.styles.push(if level <= HeadingLevel::H2 { self.theme.accent } else { style.bold() });
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.styles.push(style.underlined());
                self.link = Some((dest_url.into_string(), self.inline.len()));
            }
            Tag::BlockQuote(_) => {
                self.indent(Span::styled("▎ ", self.theme.muted), Span::styled("▎ ", self.theme.muted))
            }
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|number| std::mem::replace(number, *number + 1));
                let marker = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.indent(Span::styled(marker.clone(), self.theme.muted), " ".repeat(marker.chars().count()).into());
            }
            Tag::Table(alignments) => {
                self.flush();
                self.table = (alignments, vec![Vec::new()]);
            }
            Tag::TableRow => self.table.1.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => _ = self.styles.pop(),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let shown =
                    |start: usize| self.inline.iter().skip(start).map(|span| &*span.content).collect::<String>();
                let address = self.link.take().filter(|(address, start)| *address != shown(*start));
                self.inline.extend(address.map(|(address, _)| span(&format!(" ({address})"), self.theme.muted)));
            }
            TagEnd::TableCell => {
                self.table.1.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut self.inline)))
            }
            TagEnd::TableRow => {}
            _ => {
                self.flush();
                match tag {
                    TagEnd::Heading(_) => _ = self.styles.pop(),
                    TagEnd::List(_) => _ = self.lists.pop(),
                    TagEnd::Item | TagEnd::BlockQuote(_) => _ = self.margins.pop(),
                    TagEnd::Table => table::rows(&self.table.1, &self.table.0, self.room(), self.theme)
                        .into_iter()
                        .for_each(|row| self.row(row)),
                    _ => {}
                }
                self.needs_gap |= tag != TagEnd::Item && (self.lists.is_empty() || !matches!(tag, TagEnd::List(_)));
            }
        }
    }

    fn code<'l>(&mut self, lines: impl Iterator<Item = &'l Vec<Span<'static>>>) {
        self.indent(Span::styled("│ ", self.theme.muted), Span::styled("│ ", self.theme.muted));
        lines.for_each(|line| wrap(line, self.room()).into_iter().for_each(|row| self.row(row)));
        self.margins.pop();
        self.needs_gap = true;
    }

    fn indent(&mut self, first: Span<'static>, rest: Span<'static>) {
        self.flush();
        self.gap();
        self.margins.push((first, rest));
    }

    fn flush(&mut self) {
        let inline = std::mem::take(&mut self.inline);
        if !inline.is_empty() {
            wrap(&inline, self.room()).into_iter().for_each(|row| self.row(row));
        }
    }

    fn gap(&mut self) {
        if std::mem::take(&mut self.needs_gap) {
            self.lines.push(self.margins.iter().map(|(_, rest)| rest.clone()).collect());
        }
    }

    fn row(&mut self, spans: Cell) {
        self.gap();
        let margins = self.margins.iter_mut().map(|(first, rest)| std::mem::replace(first, rest.clone()));
        self.lines.push(Line::from_iter(margins.chain(spans)));
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.margins.iter().map(|(_, rest)| rest.width()).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::ThemeName;

    const SAMPLE: &str = "# Plan\n\nSome *words* and `code`, [a link](http://a.example).\n\n1. one\n   - inner 宽字符宽字符宽字符宽字符宽字符\n2. two\n\n\
        | a | b |\n|---|--:|\n| left | 12 |\n\n> quoted\n\n```rust\nlet x = \"y\"; // z\n\n\tx\n```\nTitle\n---\n\n    indented\n\n***\nend";

    fn laid_out(text: &str) -> Lines {
        let mut markdown = Markdown::default();
        markdown.update(text, 30, &Theme::named(ThemeName::Dark));
        markdown.lines
    }

    #[test]
    fn every_kind_of_block_is_laid_out() {
        let lines = laid_out(SAMPLE);
        insta::assert_snapshot!(lines.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        let keyword = Theme::named(ThemeName::Dark).keyword;
        assert!(lines.iter().flat_map(|line| &line.spans).any(|span| span.content == "let" && span.style == keyword));
    }

    #[test]
    fn streaming_gives_the_same_lines_after_every_character() {
        let (mut markdown, theme) = (Markdown::default(), Theme::named(ThemeName::Dark));
        for (end, _) in SAMPLE.char_indices() {
            markdown.update(&SAMPLE[..end], 30, &theme);
            assert_eq!(markdown.lines, laid_out(&SAMPLE[..end]), "after {:?}", &SAMPLE[..end]);
        }
    }
}
