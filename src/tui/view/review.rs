//! The session review: the gate's decision, the changes, and the selected one's before, after and quote.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph};

use super::detail::Sheet;
use super::framed;
use super::rows::Look;
use super::text::{Lines, hanging, span};
use crate::memory::bank::Bank;
use crate::memory::learn::{ReviewItem, Verb};
use crate::text::counted;
use crate::tui::app::{App, Reviewing, Screen};
use crate::tui::theme::Theme;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App, theme: &Theme) -> Rect {
    let Screen::Review(reviewing) = &mut app.screen else { return area };
    let started = app
        .bank
        .session(reviewing.review.study.session)
        .map(|note| note.session.started.strftime(" %a %-d %b %Y, %H:%M ").to_string());
    let block =
        framed(if reviewing.review.reopened { "Session review · reopened" } else { "Session review" }, theme, false);
    let block = block.padding(Padding::ZERO).title(Line::from(started.unwrap_or_default()).right_aligned());
    let (items, ticked) =
        (reviewing.review.items.len(), reviewing.review.items.iter().filter(|item| item.accepted).count());
    let block = block.title_bottom(Line::from(format!(" {ticked} of {items} ticked ")).right_aligned());
    let (inner, width) = (block.inner(area), usize::from(area.width.saturating_sub(4)));
    let header = header(reviewing, &app.bank, width, theme);
    let detail =
        reviewing.review.items.get(reviewing.rows.selected).map_or_else(Vec::new, |item| detail(item, width, theme));
    let heights = [
        Constraint::Max((header.len() as u16 + 1).min(inner.height / 2)),
        Constraint::Fill(1),
        Constraint::Length(6.min(inner.height / 3)),
    ];
    let [top, list, bottom] = Layout::vertical(heights).areas(inner);
    frame.render_widget(block, area);
    frame.render_widget(Paragraph::new(header), top.inner(Margin::new(1, 0)));
    frame.render_widget(Paragraph::new(detail), bottom.inner(Margin::new(1, 0)));
    Look { wraps: true, ..Look::new(theme, 14) }.draw(frame, list, &mut reviewing.rows, &mut app.regions);
    if reviewing.rows.rows.is_empty() {
        frame.render_widget(Line::from(" Nothing to remember. The chat itself stays searchable."), list);
    }
    inner
}

fn header(Reviewing { review, awaits_llm, .. }: &Reviewing, bank: &Bank, width: usize, theme: &Theme) -> Lines {
    let (decision, mut sheet) = (&review.decision, Sheet::new(width, theme));
    let (verdict, style) = if decision.keep { ("KEEP", theme.good) } else { ("SKIP", theme.warning) };
    let lead = if decision.overridden { "your choice, which the gate will learn from. It said: " } else { "" };
    let verdict = Span::styled(format!("{verdict} {:.2} ", decision.probability), style.bold());
    sheet.lines = hanging(verdict, &[span(&format!("{lead}{}", decision.reason), Style::new())], width);
    let votes = decision
        .votes
        .iter()
        .map(|(strategy, odds)| format!("{strategy} {} {odds:.2}", if *odds >= 0.5 { "✓" } else { "✗" }));
    sheet.field("gates", &votes.collect::<Vec<_>>().join(" · "));
    if let Some(assignment) = &review.assignment {
        sheet.field("project", &format!("{}{}", assignment.label, if assignment.is_new { " (new)" } else { "" }));
        let earlier: Vec<String> = assignment
            .reassigned
            .iter()
            .filter_map(|id| Some(bank.session(*id)?.session.started.strftime("%-d %b %H:%M").to_string()))
            .collect();
        if !earlier.is_empty() {
            sheet.field(
                "",
                &format!(
                    "takes in {}: {}",
                    counted(earlier.len(), "earlier session", "earlier sessions"),
                    earlier.join(", ")
                ),
            );
        }
    }
    let episodes: Vec<String> =
        review.study.episodes.iter().zip(1..).map(|(opening, number)| format!("{number} {opening}")).collect();
    sheet.field("episodes", &super::text::cut(&episodes.join(" · "), 2 * width.saturating_sub(20)));
    sheet.field(
        "read by",
        if *awaits_llm { "local engine; the llm engine is still reading" } else { &review.study.engine },
    );
    sheet.lines
}

fn detail(item: &ReviewItem, width: usize, theme: &Theme) -> Lines {
    let (memory, mut sheet) = (&item.proposal.note.memory, Sheet::new(width, theme));
    sheet.rule();
    item.effects.iter().filter_map(|effect| effect.before.as_ref()).for_each(|before| sheet.field("before", before));
    let ends = |verb| item.effects.iter().all(|effect| effect.verb == verb) && !item.effects.is_empty();
    let after = [(Verb::Complete, "done"), (Verb::Retract, "history"), (Verb::Forget, "in the bin")]
        .into_iter()
        .find(|(verb, _)| ends(*verb));
    sheet.field("after", after.map_or(&memory.text, |(_, state)| state));
    memory.sources.iter().for_each(|source| sheet.field("quote", &format!("\"{}\"", source.quote)));
    sheet.filing(memory);
    sheet.lines
}
