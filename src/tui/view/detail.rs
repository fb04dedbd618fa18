//! All that there is to say of the browser's selection.

use jiff::ZonedDateTime;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{Lines, hanging, meter, padded, paragraph, span};
use crate::domain::{Id, Memory, Message, Moment, Per, Project, Role, Source};
use crate::memory::bank::Bank;
use crate::memory::browse;
use crate::memory::recall::ledger::Account;
use crate::memory::tiers::Priority;
use crate::text::{counted, shorten};
use crate::tui::app::{Browser, Target};
use crate::tui::theme::Theme;

const LABEL: usize = 10;
/// Of a message that is only context.
const MOST_CHARACTERS: usize = 240;
const MOST_MESSAGES: usize = 60;

/// Labelled lines.
pub struct Sheet<'a> {
    pub lines: Lines,
    width: usize,
    theme: &'a Theme,
}

pub fn lines(browser: &Browser, bank: &Bank, now: &ZonedDateTime, width: usize, theme: &Theme) -> Lines {
    let mut sheet = Sheet::new(width, theme);
    let said = |session: Id| {
        browser.transcript.as_ref().filter(|(id, _)| *id == session).map_or(&[][..], |(_, messages)| messages)
    };
    match browser.rows.target() {
        Target::Memory(id) => bank.get(id).into_iter().map(|note| &note.memory).for_each(|memory| {
            sheet.memory(memory, browser.filter.moment(now.date()));
            memory.sources.first().into_iter().for_each(|source| sheet.source(source, said(source.session)));
            sheet.history(memory, bank, now);
        }),
        Target::Project(id) => bank
            .projects
            .get(&id)
            .into_iter()
            .for_each(|project| sheet.project(project, bank, browser.filter.moment(now.date()))),
        Target::Index(index) => browser.accounts.get(index).into_iter().for_each(|account| sheet.account(account)),
        Target::Session(id) => {
            let gate = bank.session(id).and_then(|note| note.session.gate.as_ref());
            sheet.field(
                "gate",
                &gate.map_or("not reviewed".to_owned(), |gate| format!("{:.2}, {}", gate.probability, gate.reason)),
            );
            sheet.lines.push(Line::default());
            said(id).iter().take(MOST_MESSAGES).for_each(|message| sheet.message(message));
        }
        Target::Nothing => {}
    }
    sheet.lines
}

impl<'a> Sheet<'a> {
    pub fn new(width: usize, theme: &'a Theme) -> Self {
        Self { lines: Vec::new(), width, theme }
    }

    pub fn field(&mut self, label: &str, text: &str) {
        self.styled(label, &[span(text, Style::new())]);
    }

    pub fn rule(&mut self) {
        self.lines.push(Line::styled("─".repeat(self.width), self.theme.muted));
    }

    pub fn filing(&mut self, memory: &Memory) {
        let about = memory.about.iter().map(|who| format!("about {who}"));
        let form = Some(memory.label()).filter(|label| !memory.kind.to_string().starts_with(label));
        let filed = [form.map_or(memory.kind.to_string(), |form| format!("{form}, a {}", memory.kind))]
            .into_iter()
            .chain(memory.areas.iter().map(ToString::to_string))
            .chain(about);
        self.field("filed", &filed.chain([memory.held.to_string()]).collect::<Vec<_>>().join(" · "));
    }

    fn styled(&mut self, label: &str, spans: &[Span<'static>]) {
        self.lines.extend(hanging(span(&padded(label, LABEL), self.theme.muted), spans, self.width));
    }

    fn title(&mut self, text: &str) {
        self.lines.extend(paragraph(text, Style::new().bold(), self.width));
    }

    fn heading(&mut self, text: &str) {
        self.lines.extend([Line::default(), span(text, self.theme.accent).into()]);
    }

    fn memory(&mut self, memory: &Memory, now: Moment) {
        self.title(&memory.text);
        self.filing(memory);
        let repeats = (memory.sources.len() > 1).then(|| format!("{} times", memory.sources.len()));
        let origin = [memory.origin.to_string()].into_iter().chain(repeats).chain(memory.tags(memory.standing(now)));
        self.field("origin", &origin.chain([format!("id {}", memory.id.short())]).collect::<Vec<_>>().join(" · "));
    }

    /// The quote, in bold within its message, between the messages on either side.
    fn source(&mut self, source: &Source, messages: &[Message]) {
        let Some(place) = messages.iter().position(|message| message.id == source.message) else {
            self.heading("Source");
            return self.field("you", &source.quote);
        };
        self.heading(&messages[place].at.strftime("Source, %-d %b %Y").to_string());
        for message in messages.iter().take(place + 2).skip(place.saturating_sub(1)) {
            let Some((before, after)) = message.text.split_once(&source.quote).filter(|_| message.id == source.message)
            else {
                self.message(message);
                continue;
            };
            let before = &before[before.ceil_char_boundary(before.len().saturating_sub(MOST_CHARACTERS))..];
            let parts = [
                (before, Style::new()),
                (&*source.quote, Style::new().bold().underlined()),
                (&after[..after.floor_char_boundary(MOST_CHARACTERS)], Style::new()),
            ];
            self.styled(speaker(message), &parts.map(|(text, style)| span(text, style)));
        }
    }

    fn message(&mut self, message: &Message) {
        let style = if message.role == Role::User { Style::new() } else { self.theme.muted };
        self.styled(speaker(message), &[span(&shorten(&message.text, MOST_CHARACTERS), style)]);
    }

    fn history(&mut self, memory: &Memory, bank: &Bank, now: &ZonedDateTime) {
        let evidence: Vec<&Memory> =
            memory.evidence.iter().filter_map(|&id| bank.get(id)).map(|note| &note.memory).collect();
        for (heading, memories, least) in
            [("Drawn from", evidence, 1), ("Versions", browse::versions(bank, memory.id), 2)]
        {
            (memories.len() >= least).then(|| self.heading(heading));
            for other in memories.iter().filter(|_| memories.len() >= least) {
                let (label, ending) = (
                    other.held.strftime("%b %Y").to_string(),
                    other.retired.as_ref().map(|retired| format!(" · {}", retired.how)),
                );
                let style = if other.id == memory.id { Style::new().bold() } else { Style::new() };
                self.styled(&label, &[span(&other.text, style), span(&ending.unwrap_or_default(), self.theme.muted)]);
            }
        }
        let Some(placement) = bank.placements().get(&memory.id) else { return };
        let (priority, chosen) =
            (Priority::of(memory, placement, now.timestamp()), memory.chosen_tier.map_or("", |_| ", by your choice"));
        self.heading(&format!("Priority {:.2} · Tier {}{chosen}", priority.total, placement.tier));
        let uses = format!(" · {}", counted(placement.uses as usize, "time", "times"));
        for (name, term, more) in [
            ("matters", priority.importance, ""),
            ("profile", priority.profile, ""),
            ("use", priority.usage, &uses),
            ("recency", priority.recency, ""),
        ] {
            self.styled(
                name,
                &[span(&meter(f64::from(term) / 0.45, 12), self.theme.code), format!(" {term:.2}{more}").into()],
            );
        }
    }

    fn project(&mut self, project: &Project, bank: &Bank, now: Moment) {
        self.title(&project.label);
        let days = project
            .sessions
            .iter()
            .filter_map(|id| Some(bank.session(*id)?.session.started.strftime("%-d %b").to_string()));
        self.field("sessions", &days.collect::<Vec<_>>().join(", "));
        self.heading("Where it stands");
        let mut state: Vec<&Memory> = bank
            .notes()
            .map(|note| &note.memory)
            .filter(|memory| memory.project == Some(project.id) && memory.holds(now))
            .collect();
        state.sort_by_key(|memory| memory.learnt);
        state.iter().for_each(|memory| self.field(&memory.learnt.strftime("%-d %b").to_string(), &memory.text));
    }

    /// The newest period comes first, so that a short window shows what matters most.
    fn account(&mut self, account: &Account) {
        self.title(&format!(
            "{} by {} · {}",
            account.category,
            account.per,
            counted(account.entries, "entry", "entries")
        ));
        let cells = self.width.saturating_sub(LABEL + 16).min(48);
        if let Some(goal) = &account.goal {
            self.styled(
                "goal",
                &[span(&meter(goal.share(), cells), self.theme.good), format!(" {:.0}%", 100.0 * goal.share()).into()],
            );
            self.field("", &goal.verdict);
            self.lines.push(Line::default());
        }
        for (period, total) in account.totals.iter().rev() {
            let label = period.first.strftime(if account.per <= Per::Week {
                "%-d %b"
            } else if account.per == Per::Month {
                "%b %Y"
            } else {
                "%Y"
            });
            let bar = meter(account.share(total.value), cells).replace('█', "▇").replace('░', "");
            self.styled(
                &label.to_string(),
                &[
                    span(&bar, self.theme.code),
                    span(&format!("{}{total}", if bar.is_empty() { "" } else { " " }), Style::new()),
                ],
            );
        }
    }
}

fn speaker(message: &Message) -> &'static str {
    match message.role {
        Role::User => "you",
        Role::Assistant => "reply",
        Role::System => "imported",
    }
}
