use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Area, Id, Message, Per, Quantity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub id: Id,
    pub kind: Kind,
    pub text: String,
    pub form: Form,
    pub origin: Origin,
    pub areas: Vec<Area>,
    /// The attribute that it gives a value for, such as "car".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Its key words: the value of a fact, the object of a taste, the name of a task or event, a ledger category.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Whom it is about, when that is not the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    pub tense: Tense,
    pub subjective: bool,
    pub certainty: f32,
    pub importance: f32,
    /// When it held: the day that it began, happened or is set for.
    pub held: Date,
    pub learnt: Timestamp,
    /// The last day of a passing state or an event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Date>,
    /// Where the user said it. Each repeat adds one.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// The memories that a derived one is drawn from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retired: Option<Retirement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forgotten: Option<Forgetting>,
    #[serde(default)]
    pub pinned: bool,
    /// Never sent to a remote provider.
    #[serde(default)]
    pub private: bool,
    /// The tier that the user has put it in, whatever its priority.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen_tier: Option<u8>,
    /// When the user last changed it by hand, which settles whose version stands when two stores are merged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Timestamp>,
    /// The MCP client that wrote or forgot it, until the user has looked at it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreviewed_from: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Fact,
    Preference,
    Insight,
}

/// The structure of a memory, beyond its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Form {
    /// A state, decision or lesson, which a later one may replace.
    Statement,
    /// Something that took place, which stays true.
    Happening,
    /// Kept word for word because the local engine cannot parse its language.
    Verbatim,
    Taste {
        stance: Stance,
        context: Option<String>,
    },
    Constraint,
    /// How the assistant should answer; part of every prompt.
    Instruction,
    Task {
        due: Option<Date>,
    },
    Event {
        dated: bool,
    },
    Entry {
        amount: Quantity,
    },
    Goal {
        amount: Quantity,
        per: Option<Per>,
        ceiling: bool,
    },
    /// A category that the user has asked to have their amounts counted under.
    Tally,
    Document,
    Item {
        document: Id,
        part: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stance {
    Likes,
    Dislikes,
}

/// In rising order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Client,
    Imported,
    Derived,
    Said,
    Edited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tense {
    Past,
    Present,
    Future,
}

/// A span of an archived message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub session: Id,
    pub message: Id,
    /// In bytes.
    pub span: Range<usize>,
    pub quote: String,
}

impl Source {
    pub fn of(message: &Message, span: Range<usize>) -> Self {
        Self { session: message.session, message: message.id, quote: message.text[span.clone()].to_owned(), span }
    }

    pub fn overlaps(&self, message: Id, span: &Range<usize>) -> bool {
        self.message == message && self.span.start < span.end && span.start < self.span.end
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub at: Timestamp,
    pub how: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Replaced,
    Ended,
    Done,
    Dropped,
    Rescheduled,
    Cancelled,
    /// It never was true, so it is no part of the user's history.
    Corrected,
    /// The user has made it part of another memory.
    Merged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forgetting {
    /// By the real clock.
    pub at: Timestamp,
    /// Other sentences that repeat it, hidden along with its sources.
    #[serde(default)]
    pub echoes: Vec<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    /// Not learnt yet at the time in question.
    Unknown,
    Current,
    Retired,
    Forgotten,
}

/// A moment as the user lives it: an instant, and the date on their wall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub instant: Timestamp,
    pub date: Date,
}

impl From<&jiff::ZonedDateTime> for Moment {
    fn from(time: &jiff::ZonedDateTime) -> Self {
        Self { instant: time.timestamp(), date: time.date() }
    }
}

impl Memory {
    pub fn new(id: Id, form: Form, text: String, at: Moment) -> Self {
        let subjective = matches!(form, Form::Taste { .. } | Form::Instruction);
        let preference = subjective || matches!(form, Form::Constraint | Form::Goal { .. });
        let tense = match form {
            Form::Happening | Form::Entry { .. } => Tense::Past,
            Form::Task { .. } | Form::Event { .. } | Form::Goal { .. } => Tense::Future,
            _ => Tense::Present,
        };
        Self {
            id,
            kind: if preference { Kind::Preference } else { Kind::Fact },
            text,
            form,
            origin: Origin::Said,
            areas: Vec::new(),
            subject: None,
            value: None,
            about: None,
            tense,
            subjective,
            certainty: 1.0,
            importance: 0.5,
            held: at.date,
            learnt: at.instant,
            expires: None,
            sources: Vec::new(),
            evidence: Vec::new(),
            project: None,
            retired: None,
            forgotten: None,
            pinned: false,
            private: false,
            chosen_tier: None,
            changed: None,
            unreviewed_from: None,
        }
    }

    pub fn standing(&self, now: Moment) -> Standing {
        // An event that has passed still happened; a passing state is simply over.
        let expired = !matches!(self.form, Form::Event { .. }) && self.expires.is_some_and(|last| last < now.date);
        if self.forgotten.is_some() {
            Standing::Forgotten
        } else if self.learnt > now.instant {
            Standing::Unknown
        } else if expired || self.retired.as_ref().is_some_and(|retired| retired.at <= now.instant) {
            Standing::Retired
        } else {
            Standing::Current
        }
    }

    pub fn holds(&self, now: Moment) -> bool {
        self.standing(now) == Standing::Current
    }

    /// Neither retired nor forgotten, whatever the date.
    pub fn is_live(&self) -> bool {
        self.retired.is_none() && self.forgotten.is_none()
    }

    /// No engine changes such a memory without the user's consent.
    pub fn is_guarded(&self) -> bool {
        self.pinned || self.origin == Origin::Edited
    }

    pub fn is_upcoming(&self, today: Date) -> bool {
        matches!(self.form, Form::Event { .. }) && self.expires.is_none_or(|last| last >= today)
    }

    pub fn value_or_text(&self) -> &str {
        self.value.as_deref().unwrap_or(&self.text)
    }

    pub fn amount(&self) -> Option<&Quantity> {
        match &self.form {
            Form::Entry { amount } | Form::Goal { amount, .. } => Some(amount),
            _ => None,
        }
    }

    /// What an entry or goal is filed under.
    pub fn category(&self) -> &str {
        self.subject.as_deref().or(self.value.as_deref()).unwrap_or("other")
    }

    /// Writes an entry's text from its amount, category and date.
    pub fn describe_entry(&mut self) {
        if let Form::Entry { amount } = &self.form {
            let said =
                self.value.as_ref().filter(|word| !self.category().to_lowercase().starts_with(&word.to_lowercase()));
            let said = said.map_or(String::new(), |word| format!(" ({word})"));
            self.text = format!("{}{said}: {amount} on {}", self.category(), self.held);
        }
    }

    /// Whatever sets it apart from an ordinary memory that holds, in words for lists.
    pub fn tags(&self, standing: Standing) -> Vec<String> {
        let state = match (standing, &self.retired) {
            (Standing::Current, _) => None,
            (Standing::Retired, Some(retired)) => Some(retired.how.to_string()),
            _ => Some(standing.to_string()),
        };
        let flags = [(self.pinned, "pinned"), (self.private, "private")]
            .into_iter()
            .filter(|flag| flag.0)
            .map(|flag| flag.1.to_owned());
        state.into_iter().chain(flags).chain(self.unreviewed_from.iter().map(|client| format!("by {client}"))).collect()
    }

    /// A short word for lists.
    pub fn label(&self) -> &'static str {
        match (&self.form, self.kind) {
            (Form::Task { .. }, _) => "task",
            (Form::Event { .. }, _) => "event",
            (Form::Entry { .. }, _) => "entry",
            (Form::Goal { .. }, _) => "goal",
            (Form::Tally, _) => "tally",
            (Form::Document, _) => "doc",
            (Form::Item { .. }, _) => "item",
            (_, Kind::Fact) => "fact",
            (_, Kind::Preference) => "pref",
            (_, Kind::Insight) => "insight",
        }
    }
}

/// Where a memory stands in the tiers. It changes with use, so it is kept apart from the memory and its undo log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub tier: u8,
    /// Similarity to the profile when it was last scored.
    pub affinity: f32,
    pub uses: u32,
    pub last_used: Timestamp,
    /// When it last changed tier, and from which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<(Timestamp, u8)>,
}

/// One undoable step in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub at: Timestamp,
    pub label: String,
    /// Each memory touched, as it was before; `None` for one that was added.
    pub before: Vec<(Id, Option<Memory>)>,
}
