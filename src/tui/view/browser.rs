//! The browser: its tabs, a list, and the selection's detail beside or beneath it.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph};
use strum::VariantArray;

use super::rows::Look;
use super::text::{paragraph, span};
use super::{WIDE, detail, framed};
use crate::memory::bank::Bank;
use crate::memory::browse::{Filter, Shelf};
use crate::text::counted;
use crate::tui::app::{App, Browser, Region, Screen, Tab};
use crate::tui::theme::Theme;

/// Returns the list's area.
pub fn draw(frame: &mut Frame, area: Rect, app: &mut App, theme: &Theme) -> Rect {
    let Screen::Browser(browser) = &mut app.screen else { return area };
    let [tabs, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let names = Tab::VARIANTS.iter().map(|&tab| (tab.to_string(), Region::Tab(tab), tab == browser.tab));
    draw_tabs(frame, tabs, names.collect(), &mut app.regions, theme);
    let halves = if browser.tab == Tab::Ledger {
        [Constraint::Fill(2), Constraint::Fill(3)]
    } else {
        [Constraint::Fill(5), Constraint::Fill(4)]
    };
    let [list, side] =
        if area.width >= WIDE { Layout::horizontal(halves) } else { Layout::vertical(halves) }.areas(body);

    let filters = span(
        &filters(&browser.filter, &app.bank).iter().map(|filter| format!(" {filter} ")).collect::<Vec<_>>().join("·"),
        theme.warning.not_dim(),
    );
    let block = framed(&browser.tab.to_string(), theme, false)
        .padding(Padding::ZERO)
        .title(Line::from(filters).right_aligned());
    let block = block.title_bottom(Line::from(format!(" {} ", count(browser))).right_aligned());
    let (label_width, within) = ([10, 11, 11, 0, 17][browser.tab as usize], block.inner(list));
    frame.render_widget(block, list);
    Look { marked: Some(&browser.marked), ..Look::new(theme, label_width) }.draw(
        frame,
        within,
        &mut browser.rows,
        &mut app.regions,
    );
    if browser.rows.rows.is_empty() {
        let inner = framed("", theme, false).inner(list);
        frame.render_widget(Paragraph::new(paragraph(advice(browser), theme.muted, inner.width.into())), inner);
    }

    let block = framed("", theme, false);
    let (inner, lines) =
        (block.inner(side), detail::lines(browser, &app.bank, &app.now, block.inner(side).width.into(), theme));
    let last = lines.len().saturating_sub(inner.height.into());
    browser.detail.1 = browser.detail.1.min(last);
    let more =
        Line::from(if browser.detail.1 < last { format!(" {} more ", last - browser.detail.1) } else { String::new() });
    let shown: Vec<Line> = lines.into_iter().skip(browser.detail.1).take(inner.height.into()).collect();
    frame.render_widget(Paragraph::new(shown).block(block.title_bottom(more.right_aligned())), side);
    app.regions.push((side, Region::Detail));
    within
}

/// The current one is in brackets.
pub fn draw_tabs(
    frame: &mut Frame,
    area: Rect,
    tabs: Vec<(String, Region, bool)>,
    regions: &mut Vec<(Rect, Region)>,
    theme: &Theme,
) {
    let mut x = area.x;
    for (name, region, is_current) in tabs {
        let tab = if is_current {
            Span::styled(format!("[{name}]"), theme.accent)
        } else {
            Span::styled(format!(" {name} "), theme.muted)
        };
        let place = Rect { x, width: tab.width() as u16, ..area }.intersection(area);
        x += tab.width() as u16 + 1;
        frame.render_widget(tab, place);
        regions.push((place, region));
    }
}

fn count(browser: &Browser) -> String {
    let (one, many) = [
        ("memory", "memories"),
        ("project", "projects"),
        ("item", "items"),
        ("category", "categories"),
        ("session", "sessions"),
    ][browser.tab as usize];
    let marked = if browser.marked.is_empty() { String::new() } else { format!(", {} marked", browser.marked.len()) };
    counted(browser.rows.rows.len(), one, many) + &marked
}

fn filters(filter: &Filter, bank: &Bank) -> Vec<String> {
    let filters = [
        Some(format!("\"{}\"", filter.search)).filter(|_| !filter.search.is_empty()),
        Some(filter.shelf.to_string()).filter(|_| filter.shelf != Shelf::Current),
        filter.kind.clone(),
        filter.tier.map(|tier| format!("tier {tier}")),
        filter.area.map(|area| area.to_string()),
        filter.project.and_then(|id| Some(bank.projects.get(&id)?.label.clone())),
        filter.category.clone(),
        filter.as_of.map(|date| format!("as of {date}")),
    ];
    filters.into_iter().flatten().collect()
}

fn advice(browser: &Browser) -> &'static str {
    match browser.tab {
        _ if browser.filter != Filter::default() => "Nothing matches. Going back clears the filters.",
        Tab::Memories => "Nothing is remembered yet. Chat and /end the session, or add a memory here.",
        Tab::Projects => {
            "When you come back to an undertaking over several chats, it appears here with what you decided."
        }
        Tab::Agenda => "Say \"I need to renew my passport\" or \"dentist on Friday\" in a chat, and it appears here.",
        Tab::Ledger => "Say \"lunch €12.50\" or \"my goal is 20 km a week\" in a chat, and totals appear here.",
        Tab::Sessions => "Your chats appear here, to search, resume and review again.",
    }
}
