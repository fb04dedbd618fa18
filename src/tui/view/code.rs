//! Highlights code by syntect's scopes in the theme's own styles, so that it works in the terminal's colours.

use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::text::span;
use crate::tui::theme::Theme;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
/// Minified code would take seconds a line.
const LONGEST_LINE: usize = 400;

type State = (ParseState, ScopeStack);

/// One block's lines with the parser's state after each, so that a block that grows is not highlighted again.
#[derive(Default)]
pub struct Highlighter {
    language: String,
    lines: Vec<(String, Vec<Span<'static>>, Option<State>)>,
}

impl Highlighter {
    pub fn lines(&mut self, language: &str, code: &str, theme: &Theme) -> impl Iterator<Item = &Vec<Span<'static>>> {
        let same = self
            .lines
            .iter()
            .zip(code.lines())
            .take_while(|(known, line)| known.0 == *line && self.language == language);
        self.lines.truncate(same.count());
        language.clone_into(&mut self.language);
        let mut state = self.lines.last().map_or_else(|| start(language), |last| last.2.clone());
        for line in code.lines().skip(self.lines.len()) {
            let spans =
                state.as_mut().filter(|_| line.len() <= LONGEST_LINE).and_then(|state| highlight(state, line, theme));
            self.lines.push((line.to_owned(), spans.unwrap_or_else(|| vec![span(line, Style::new())]), state.clone()));
        }
        self.lines.iter().map(|(_, spans, _)| spans)
    }
}

fn start(language: &str) -> Option<State> {
    // The nearest of the syntaxes that syntect ships.
    let token = match language {
        "" => return None,
        "ts" | "tsx" | "typescript" | "jsx" => "js",
        "shell" | "console" | "toml" | "ini" | "dockerfile" => "sh",
        "kotlin" | "swift" | "dart" => "java",
        "csharp" => "cs",
        other => other,
    };
    SYNTAXES.find_syntax_by_token(token).map(|syntax| (ParseState::new(syntax), ScopeStack::new()))
}

fn highlight((parser, stack): &mut State, line: &str, theme: &Theme) -> Option<Vec<Span<'static>>> {
    let roles = [
        ("comment", theme.muted),
        ("string", theme.string),
        ("constant", theme.number),
        ("keyword.operator", Style::new()),
        ("keyword", theme.keyword),
        ("storage", theme.keyword),
        ("entity", theme.function),
        ("support", theme.code),
        ("variable.function", theme.function),
        ("markup.inserted", theme.good),
        ("markup.deleted", theme.bad),
    ];
    let roles: Vec<(Scope, Style)> =
        roles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect();
    let (line, mut spans) = (format!("{line}\n"), Vec::new());
    let changes = parser.parse_line(&line, &SYNTAXES).ok()?;
    for (text, change) in ScopeRegionIterator::new(&changes, &line) {
        stack.apply(change).ok()?;
        let role =
            stack.as_slice().iter().rev().find_map(|&scope| roles.iter().find(|(role, _)| role.is_prefix_of(scope)));
        spans.push(span(text.trim_end_matches('\n'), role.map_or(Style::new(), |(_, style)| *style)));
    }
    Some(spans)
}
