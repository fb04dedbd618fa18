//! The messages. Each is laid out once for a width, and only those in view are looked at.

use std::collections::HashMap;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::markdown::Markdown;
use super::text::{Lines, paragraph};
use crate::domain::Id;
use crate::text::counted;
use crate::tui::app::{Conversation, Region, Said, Voice};
use crate::tui::keymap::{self, Action, Keymap};
use crate::tui::theme::Theme;

const GUTTER: u16 = 6;
/// A longer message of the user's is folded to this many lines.
const LONGEST_UNFOLDED: usize = 12;
const MOST_KEPT: usize = 500;

#[derive(Default)]
pub struct Layouts {
    /// The width, and whether things are unfolded.
    shape: (usize, bool),
    by_message: HashMap<Id, Layout>,
}

#[derive(Default)]
struct Layout {
    /// The lengths of the text and the reasoning, and whether more was to come.
    made_from: Option<(usize, usize, bool)>,
    /// All of a plain message, or what stands above a reply.
    head: Lines,
    body: Markdown,
}

struct Pager<'a> {
    conversation: &'a Conversation,
    layouts: &'a mut Layouts,
    theme: &'a Theme,
    unfold_key: &'a str,
}

/// A message, and a line of it.
type Place = (usize, usize);

pub fn draw(
    frame: &mut Frame,
    area: Rect,
    conversation: &mut Conversation,
    layouts: &mut Layouts,
    keymap: &Keymap,
    theme: &Theme,
) -> Vec<(Rect, Region)> {
    let [unfold_key, end_key] = &[Action::Unfold, Action::Bottom].map(|action| keymap.trigger(keymap::CHAT, action));
    let (shape, height) =
        ((usize::from(area.width.saturating_sub(GUTTER + 1)), conversation.is_unfolded), area.height as isize);
    if layouts.shape != shape || layouts.by_message.len() > MOST_KEPT {
        *layouts = Layouts { shape, ..Layouts::default() };
    }
    let scroll = std::mem::take(&mut conversation.scroll);
    let mut pager = Pager { conversation, layouts, theme, unfold_key };
    let end = pager.moved((conversation.said.len(), 0), -height);
    let top =
        pager.moved(scroll.top.unwrap_or(end).min(end), scroll.lines + scroll.pages * (height - 2).max(1)).min(end);
    let (mut place, mut regions) = (top, vec![(area, Region::Conversation)]);
    let selected = conversation.selected.map(|asked| (asked, conversation.reply_to(asked)));
    for row in area.rows() {
        if place.0 >= conversation.said.len() {
            break;
        }
        let is_selected = selected.is_some_and(|(asked, reply)| asked == place.0 || reply == Some(place.0));
        frame.render_widget(pager.line(place, is_selected), row);
        regions.push((row, Region::Said(place.0)));
        place = pager.moved(place, 1);
    }
    if top < end {
        frame.render_widget(
            Line::styled(format!(" ↓ more · {end_key} "), theme.accent).right_aligned(),
            area.rows().next_back().unwrap_or_default(),
        );
    }
    conversation.scroll.top = (top < end).then_some(top);
    regions
}

impl Pager<'_> {
    fn moved(&mut self, (mut message, line): Place, by: isize) -> Place {
        let mut line = line as isize + by;
        while line < 0 && message > 0 {
            message -= 1;
            line += self.height(message);
        }
        while message < self.conversation.said.len() && line >= self.height(message) {
            line -= self.height(message);
            message += 1;
        }
        (message, line.max(0) as usize)
    }

    /// With the blank line after it.
    fn height(&mut self, message: usize) -> isize {
        let layout = self.layout(message);
        (layout.head.len() + layout.body.lines.len()).max(1) as isize + 1
    }

    fn line(&mut self, (message, line): Place, is_selected: bool) -> Line<'static> {
        let (theme, is_last) = (self.theme, line as isize + 2 == self.height(message));
        let (label, style) = match self.conversation.said[message].voice {
            Voice::User => ("you", theme.accent),
            Voice::Assistant => ("◆", theme.assistant),
            Voice::Notice => ("·", theme.muted),
            Voice::Failure => ("!", theme.bad.bold()),
        };
        let mut spans = vec![
            Span::styled(if is_selected { "▌" } else { " " }, theme.accent),
            Span::styled(format!("{:5}", if line == 0 { label } else { "" }), style),
        ];
        let Layout { head, body, .. } = self.layout(message);
        spans.extend(
            head.get(line)
                .or_else(|| body.lines.get(line - head.len()))
                .into_iter()
                .flat_map(|line| line.spans.clone()),
        );
        if is_last && self.is_streaming(message) {
            spans.push(
                self.conversation
                    .delay
                    .as_ref()
                    .map_or("▍".into(), |delay| Span::styled(delay.clone(), theme.warning)),
            );
        }
        spans.into()
    }

    fn is_streaming(&self, message: usize) -> bool {
        self.conversation.is_replying && self.conversation.newest(Voice::Assistant) == Some(message)
    }

    fn layout(&mut self, message: usize) -> &Layout {
        let (said, (width, is_unfolded)) = (&self.conversation.said[message], self.layouts.shape);
        let source = (said.text.len(), said.reasoning.len(), self.is_streaming(message));
        let layout = self.layouts.by_message.entry(said.id).or_default();
        if layout.made_from.replace(source) != Some(source) {
            layout.head = head(said, width, if is_unfolded { None } else { Some(self.unfold_key) }, self.theme);
            if said.voice == Voice::Assistant {
                // A link's address may have been defined after the link had settled.
                if !source.2 && said.text.contains("]:") {
                    layout.body = Markdown::default();
                }
                layout.body.update(&said.text, width, self.theme);
            }
        }
        layout
    }
}

/// With a key to unfold it, whatever is long is folded.
fn head(said: &Said, width: usize, unfold_key: Option<&str>, theme: &Theme) -> Lines {
    let folded = |what: String, key| paragraph(&format!("▸ {what} · {key}"), theme.muted, width);
    match (said.voice, unfold_key) {
        (Voice::Notice, _) => paragraph(&said.text, theme.muted, width),
        (Voice::Failure, _) => paragraph(&said.text, theme.bad, width),
        (Voice::Assistant, _) if said.reasoning.trim().is_empty() => Vec::new(),
        (Voice::Assistant, None) => {
            [paragraph(said.reasoning.trim(), theme.muted.italic(), width), vec![Line::default()]].concat()
        }
        (Voice::Assistant, Some(key)) => {
            folded(format!("reasoning, {}", counted(said.reasoning.split_whitespace().count(), "word", "words")), key)
        }
        (Voice::User, _) => {
            let mut lines = paragraph(&said.text, Style::new(), width);
            if let Some(key) = unfold_key.filter(|_| lines.len() > LONGEST_UNFOLDED + 1) {
                let hidden = lines.split_off(LONGEST_UNFOLDED).len();
                lines.extend(folded(format!("{hidden} more lines"), key));
            }
            lines.extend(
                said.attachments
                    .iter()
                    .flat_map(|file| paragraph(&format!("+ {}", file.summary()), theme.muted, width)),
            );
            lines
        }
    }
}
