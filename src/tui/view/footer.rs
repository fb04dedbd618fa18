//! The last line: the keys that would do something now, under any word on the last key.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{hanging, span};
use crate::tui::app::{App, Region, Voice};
use crate::tui::keymap::{self, Action, Binding};
use crate::tui::theme::Theme;

const MOST_STATUS_LINES: usize = 3;

/// Pieces of text, and the action that a click on each performs.
pub type Footer = Vec<Vec<(Span<'static>, Option<Action>)>>;

pub fn lines(app: &App, theme: &Theme, width: u16) -> Footer {
    let key = app.keymap.trigger(keymap::CHAT, Action::NotSecret);
    let status = match &app.status {
        Some((Voice::Failure, text)) => Some((format!("! {text}"), theme.bad)),
        Some((_, text)) => Some((text.clone(), Style::new().bold())),
        None if app.mode() != keymap::CHAT => None,
        None if app.is_ending => Some(("Reading the session…".to_owned(), theme.muted)),
        None if !app.draft.has_secret() => None,
        None if app.draft.unmasked => {
            Some((format!("! The draft will be stored and sent as typed. {key} masks it."), theme.warning))
        }
        None => Some((
            format!("! The draft holds a secret, which will be masked. {key} says that it is none."),
            theme.warning,
        )),
    };
    let status = status.into_iter().flat_map(|(text, style)| hanging(" ".into(), &[span(&text, style)], width.into()));
    let status = status.take(MOST_STATUS_LINES).map(|line| line.spans.into_iter().map(|span| (span, None)).collect());
    status.chain([hints(app, theme, width.into())]).collect()
}

pub fn draw(frame: &mut Frame, area: Rect, footer: Footer, app: &mut App) {
    for (pieces, row) in footer.into_iter().zip(area.rows()) {
        let mut x = row.x;
        for (span, action) in &pieces {
            app.regions
                .extend(action.map(|action| (Rect { x, width: span.width() as u16, ..row }, Region::Hint(action))));
            x = x.saturating_add(span.width() as u16);
        }
        frame.render_widget(Line::from_iter(pieces.into_iter().map(|(span, _)| span)), row);
    }
}

/// As many as fit, but always the way out and the help.
fn hints(app: &App, theme: &Theme, width: usize) -> Vec<(Span<'static>, Option<Action>)> {
    let hint =
        |binding: &Binding| Some((binding.triggers().into_iter().next()?, binding.hint.clone()?, binding.action));
    let mut hints: Vec<_> =
        app.keymap.within(app.mode()).filter(|binding| app.offers(binding.action)).filter_map(hint).collect();
    while hints.iter().map(|(key, word, _)| key.len() + word.len() + 4).sum::<usize>() > width + 2 {
        let Some(last) = hints.iter().rposition(|hint| !matches!(hint.2, Action::Back | Action::Help | Action::Accept))
        else {
            break;
        };
        hints.remove(last);
    }
    let pieces = |(index, (key, word, action)): (usize, (String, String, Action))| {
        [
            (span(if index == 0 { " " } else { " · " }, theme.muted), None),
            (Span::raw(key), Some(action)),
            (span(&format!(" {word}"), theme.muted), Some(action)),
        ]
    };
    hints.into_iter().enumerate().flat_map(pieces).collect()
}
