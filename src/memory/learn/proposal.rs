use crate::domain::Id;
use crate::memory::note::Note;
use crate::models::reader::{Act, Acts};
use crate::text::words::Terms;

/// What an engine would like done. The consolidator works out which memories that touches.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub intent: Intent,
    /// The statement itself, as a memory, with its quote.
    pub note: Note,
    pub acts: Acts,
    pub confidence: f32,
    /// Values that the user named as replaced or wrong.
    pub old: Vec<String>,
    /// The memory that the llm engine says this is about.
    pub target: Option<Id>,
    /// The words of the whole message.
    pub around: Terms,
}

impl Proposal {
    /// One that no engine has read.
    pub fn plain(intent: Intent, note: Note) -> Self {
        let (acts, around) = (Acts::only(Act::Fact), note.terms.clone());
        Self { intent, note, acts, confidence: 1.0, old: Vec::new(), target: None, around }
    }

    /// Whether the two rest on some of the same words.
    pub fn overlaps(&self, other: &Self) -> bool {
        let sources = &other.note.memory.sources;
        self.note
            .memory
            .sources
            .iter()
            .any(|own| sources.iter().any(|theirs| own.overlaps(theirs.message, &theirs.span)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Adds, confirms or supersedes.
    Add,
    /// Takes back a taste.
    Withdraw,
    /// A state no longer holds.
    End,
    Complete,
    Cancel,
    Reschedule,
    /// Mends an amount that was logged wrongly.
    Correct,
    StartProject,
    FinishProject,
    Forget,
    /// Names the document that the items after it belong to.
    Open,
    /// Gives one of a document's values anew.
    Set,
    Cut,
}
