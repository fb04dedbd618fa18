//! The chat screen: the header, the conversation, the draft and the panes.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};
use strum::VariantArray;

use super::conversation::{self, Layouts};
use super::rows::Look;
use super::text::{Lines, meter, padded, paragraph, share, span};
use super::{WIDE, draw_editor, framed, panes};
use crate::text::counted;
use crate::tui::app::{App, Pane, Region, Voice};
use crate::tui::keymap;
use crate::tui::theme::Theme;

const MOST_DRAFT_ROWS: usize = 8;
const MOST_COMPLETIONS: usize = 8;

/// Returns the area that has the keys.
pub fn draw(frame: &mut Frame, area: Rect, app: &mut App, layouts: &mut Layouts, theme: &Theme) -> Rect {
    let beside = if area.width >= WIDE && !app.panes.are_hidden { (area.width / 3).clamp(44, 64) } else { 0 };
    let [left, right] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(beside)]).areas(area);
    let inner = usize::from(left.width.saturating_sub(5).max(1));
    let rows: usize = app
        .draft
        .editor
        .lines()
        .iter()
        .take(MOST_DRAFT_ROWS)
        .map(|line| textwrap::wrap(&line[..line.floor_char_boundary(2000)], inner).len())
        .sum();
    let heights =
        [Constraint::Length(2), Constraint::Fill(1), Constraint::Length(rows.min(MOST_DRAFT_ROWS) as u16 + 2)];
    let [header, middle, draft] = Layout::vertical(heights).areas(left);
    frame.render_widget(heading(app, theme), header);
    draw_draft(frame, draft, app, theme);
    if beside == 0 && !app.panes.are_hidden {
        draw_tabs(frame, Rect { y: header.y + 1, height: header.height.saturating_sub(1), ..header }, app, theme);
    }
    match app.panes.focus {
        Some(pane) if beside == 0 => return panes::draw_one(frame, middle, pane, app, theme),
        _ => draw_messages(frame, middle, app, layouts, theme),
    }
    if beside == 0 { draft } else { panes::draw(frame, right, app, theme).unwrap_or(draft) }
}

fn heading(app: &App, theme: &Theme) -> Line<'static> {
    let short = |tokens: usize| {
        if tokens < 1000 { tokens.to_string() } else { format!("{:.1}k", tokens as f32 / 1000.0).replace(".0k", "k") }
    };
    let conversation = &app.conversation;
    let tokens = conversation.tokens.map(|(used, context)| {
        format!("{}{}/{} tokens", if conversation.is_counted { "" } else { "~" }, short(used), short(context))
    });
    let last_part =
        |name: &str| name.rsplit('/').find(|part| !part.is_empty() && *part != "v1").unwrap_or_default().to_owned();
    let model = app.download.as_ref().map_or_else(
        || last_part(&app.model),
        |download| {
            let [done, total] = [download.done, download.total].map(|bytes| bytes as usize / 1_000_000);
            format!(
                "downloading {} {} {done}/{total} MB",
                last_part(&download.repository),
                meter(share(done, total), 10)
            )
        },
    );
    let indexing = (app.indexing > 20).then(|| format!("indexing, {} left", app.indexing));
    let parts = [app.space.clone(), model].into_iter().chain(tokens).chain(indexing).filter(|part| !part.is_empty());
    let incognito = conversation.is_incognito().then(|| Span::styled(" INCOGNITO", theme.warning.bold()));
    [" tierce".bold()]
        .into_iter()
        .chain(incognito)
        .chain(parts.map(|part| span(&format!(" · {part}"), theme.muted)))
        .collect()
}

/// In a narrow window the panes take the conversation's place in turn.
fn draw_tabs(frame: &mut Frame, area: Rect, app: &mut App, theme: &Theme) {
    let panes =
        Pane::VARIANTS.iter().map(|&pane| (pane.to_string(), Region::Pane(pane), app.panes.focus == Some(pane)));
    let tabs: Vec<_> =
        [("Chat".to_owned(), Region::Draft, app.panes.focus.is_none())].into_iter().chain(panes).collect();
    super::browser::draw_tabs(frame, area, tabs, &mut app.regions, theme);
}

fn draw_draft(frame: &mut Frame, area: Rect, app: &mut App, theme: &Theme) {
    let attached: Vec<String> = app.draft.attachments.iter().map(|file| format!("+ {}", file.summary())).collect();
    let mut block = framed(&attached.join(" "), theme, false);
    if let lines @ 9.. = app.draft.editor.lines().len() {
        block = block.title_bottom(Line::from(format!(" {} ", counted(lines, "line", "lines"))).right_aligned());
    }
    draw_editor(frame, block.inner(area), &app.draft.editor, app.mode() == keymap::CHAT);
    app.regions.extend([(area, Region::Draft), (block.inner(area), Region::Typing(block.inner(area).as_position()))]);
    frame.render_widget(block, area);
}

fn draw_messages(frame: &mut Frame, area: Rect, app: &mut App, layouts: &mut Layouts, theme: &Theme) {
    let opening = if app.conversation.newest(Voice::User).is_none() {
        opening(app, usize::from(area.width), theme)
    } else {
        Vec::new()
    };
    let [top, rest] =
        Layout::vertical([Constraint::Length((opening.len() as u16).min(area.height * 2 / 3)), Constraint::Fill(1)])
            .areas(area);
    frame.render_widget(Paragraph::new(opening), top);
    app.regions.extend(conversation::draw(frame, rest, &mut app.conversation, layouts, &app.keymap, theme));
    let completions = app.completions();
    let usage = |binding: &&keymap::Binding| {
        Line::from(vec![
            Span::styled(padded(&format!("  {}", binding.usage().unwrap_or_default()), 20), theme.accent),
            span(&binding.does, theme.muted),
        ])
    };
    let lines: Lines = completions.iter().take(MOST_COMPLETIONS).map(usage).collect();
    let [_, popup] = Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16)]).areas(area);
    frame.render_widget(Clear, popup);
    frame.render_widget(Paragraph::new(lines), popup);
}

/// What is due today or, with nothing remembered yet, how to begin.
fn opening(app: &App, width: usize, theme: &Theme) -> Lines {
    let mut lines = Vec::new();
    if app.panes.fill.messages == 0 && !app.conversation.is_incognito() {
        let advice = "Say something. When you /end the session you will see what Tierce would remember, and why.";
        lines = paragraph(advice, theme.muted, width.saturating_sub(7))
            .into_iter()
            .map(|line| Line::from([vec![" ".repeat(6).into()], line.spans].concat()))
            .collect();
    } else if !app.panes.are_hidden && !app.panes.due.is_empty() {
        lines.push(Line::from(vec![
            " Due today".bold(),
            span(&app.now.strftime(" · %A %-d %B").to_string(), theme.muted),
        ]));
        lines.extend(
            app.panes.due.iter().flat_map(|row| Look { wraps: true, ..Look::new(theme, 9) }.lines(row, width, false)),
        );
    }
    lines.extend((!lines.is_empty()).then(Line::default));
    lines
}
