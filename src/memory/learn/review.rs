//! What learning from a session would change, for the user to see first, and the change itself.

use anyhow::Result;
use jiff::Timestamp;

use super::consolidate::{Books, Consolidator, Effect, Verb, look_up};
use super::projects::{self, Assignment};
use super::{Intent, Proposal, Transcript, extract, gate, reopen, saved};
use crate::domain::{Form, GateDecision, Id, Origin, Provenance, Session, SessionStatus, Strategy, Vector};
use crate::memory::bank::{Archive, Bank};
use crate::memory::note::Note;
use crate::models::reader::{Act, Mark, Reader};
use crate::settings::Settings;
use crate::text::pattern;
use crate::text::words::{self, Terms};

/// A proposal this sure is ticked in a session that is kept.
const SURE: f32 = 0.5;

/// All that can be said of a session without looking at the other memories.
#[derive(Clone, Debug)]
pub struct Study {
    pub session: Id,
    pub at: Timestamp,
    /// How many of its messages had been learnt from before, and how many it has.
    pub from: usize,
    pub length: usize,
    /// How each episode opens.
    pub episodes: Vec<String>,
    pub proposals: Vec<Proposal>,
    /// To be kept if the user wants the session although it states nothing.
    pub interest: Option<Proposal>,
    pub topic: Vector,
    pub terms: Terms,
    /// The first thing that it is about, in the user's words.
    pub subject: Option<String>,
    pub practical: bool,
    /// The llm engine's gate decision and reason.
    pub verdict: Option<(bool, String)>,
    /// The llm engine's label for the project that it belongs to.
    pub project_label: Option<String>,
    /// Which engine made the proposals, and what went wrong if one fell back.
    pub engine: String,
}

#[derive(Clone, Debug)]
pub struct Review {
    pub study: Study,
    pub decision: GateDecision,
    pub assignment: Option<Assignment>,
    pub items: Vec<ReviewItem>,
    /// It was accepted once, and is being looked at again.
    pub reopened: bool,
}

#[derive(Clone, Debug)]
pub struct ReviewItem {
    pub proposal: Proposal,
    pub effects: Vec<Effect>,
    pub accepted: bool,
    /// In a reopened review: it is in the bank already, and unticking it takes it out.
    pub applied: bool,
}

impl Study {
    pub fn of(reader: &Reader, session: &Session, transcript: &Transcript, settings: &Settings) -> Result<Self> {
        let week_start = settings.calendar.week_start;
        let mut proposals = match session.provenance {
            Provenance::Saved => saved::propose(reader, transcript, week_start)?,
            _ => extract::propose(reader, transcript, session.learnt, week_start)?,
        };
        if session.provenance == Provenance::Undated {
            proposals.iter_mut().for_each(|proposal| proposal.note.memory.origin = Origin::Imported);
        }
        let stated = proposals.iter().any(|proposal| proposal.confidence >= SURE);
        let said: Vec<&str> = transcript.substance().map(|(turn, clause)| turn.text(&clause.range)).collect();
        let things =
            transcript.substance().flat_map(|(turn, clause)| clause.marked(Mark::Thing).map(|range| turn.text(&range)));
        let mass = |acts: &[Act]| transcript.substance().map(|(_, clause)| clause.acts.any(acts)).sum::<f32>();
        Ok(Self {
            session: session.id,
            at: session.started.timestamp(),
            from: session.learnt,
            length: transcript.turns.len(),
            episodes: transcript.openings(),
            interest: if stated { None } else { extract::interest(reader, transcript, week_start)? },
            topic: transcript.topic(),
            terms: transcript
                .turns
                .iter()
                .flat_map(|turn| turn.clauses.iter().flat_map(|clause| words::terms(turn.text(&clause.range))))
                .collect(),
            subject: things
                .into_iter()
                .find(|thing| !Terms::of(thing).is_empty())
                .or(said.first().copied())
                .map(str::to_owned),
            practical: mass(&[Act::Advice, Act::Suggest]) > (2.0 * mass(&[Act::Trivia, Act::Fiction])).max(0.5)
                && said.iter().any(|text| pattern!(r"(?i)\b(?:i|my|we|our)\b").is_match(text)),
            verdict: None,
            project_label: None,
            engine: "local engine".to_owned(),
            proposals,
        })
    }
}

impl ReviewItem {
    /// Of the memory that it acts on, since "got it done" says nothing of what it was.
    pub fn label(&self) -> &'static str {
        let effect = self.effects.iter().find(|effect| effect.verb != Verb::Add);
        let touched = effect.filter(|effect| !matches!(effect.verb, Verb::Supersede | Verb::Conflict));
        touched.and_then(|effect| effect.label).unwrap_or(self.proposal.note.memory.label())
    }

    /// A sign for what it does, and the change in words.
    pub fn describe(&self) -> (char, String) {
        let text = &self.proposal.note.memory.text;
        let effect = self.effects.iter().find(|effect| effect.verb != Verb::Add);
        let before = effect.and_then(|effect| effect.before.as_ref()).unwrap_or(text);
        match effect.map(|effect| effect.verb) {
            None | Some(Verb::Add) if self.effects.is_empty() => ('=', text.clone()),
            None | Some(Verb::Add) => ('+', text.clone()),
            Some(Verb::Confirm) => ('=', format!("{before} (said again)")),
            Some(Verb::Supersede) => ('~', format!("{before} → {text}")),
            Some(Verb::Retract) => ('-', format!("no longer: {before}")),
            Some(Verb::Complete) => ('✓', format!("done: {before}")),
            Some(Verb::Forget) => ('×', format!("forget: {before}")),
            Some(Verb::Conflict) => ('!', format!("{text}, though your own \"{before}\" stays")),
        }
    }
}

impl Review {
    /// The user's word against the gate's, or their change of mind about that.
    pub fn flip(&mut self) {
        self.decision.keep = !self.decision.keep;
        self.decision.overridden = !self.decision.overridden;
        self.tick(true);
    }

    pub fn toggle(&mut self, index: usize) {
        let Some(item) = self.items.get_mut(index) else { return };
        item.accepted = !item.accepted;
        if item.accepted && !self.decision.keep {
            (self.decision.keep, self.decision.overridden) = (true, !self.decision.overridden);
        }
    }

    /// When the user wants the session, something is learnt from it even if nothing is sure.
    fn tick(&mut self, wanted: bool) {
        let top = self.items.iter().map(|item| item.proposal.confidence).fold(0.0, f32::max);
        let floor = if wanted { SURE.min(top) } else { SURE };
        self.items.iter_mut().for_each(|item| item.accepted = self.decision.keep && item.proposal.confidence >= floor);
    }
}

/// A passing remark is an entry if the user keeps a tally of that very thing, ticks off a task if it names one, and is
/// otherwise nothing.
fn in_light_of(bank: &Bank, proposals: &[Proposal]) -> Vec<Proposal> {
    let opened = || proposals.iter().map(|proposal| &proposal.note).filter(|note| note.memory.form == Form::Tally);
    let judge = |proposal: &Proposal| match proposal.note.memory.form {
        Form::Entry { .. } if proposal.confidence < 0.8 && Books::of(bank.live().chain(opened())).expects(proposal) => {
            Some(Proposal { confidence: 0.8, ..proposal.clone() })
        }
        Form::Entry { .. } if proposal.confidence <= extract::WORTH_OFFERING => None,
        _ if proposal.intent == Intent::Complete && proposal.confidence <= extract::WORTH_OFFERING => {
            let names_it = |task: &Note| {
                matches!(task.memory.form, Form::Task { .. }) && task.terms.share_in(&proposal.note.terms) > 0.65
            };
            bank.live().any(names_it).then(|| Proposal { confidence: 0.8, ..proposal.clone() })
        }
        _ => Some(proposal.clone()),
    };
    let is_forgotten =
        |proposal: &&Proposal| proposal.note.memory.sources.iter().any(|source| bank.has_forgotten(source));
    let judged: Vec<Proposal> = proposals.iter().filter(|proposal| !is_forgotten(proposal)).filter_map(judge).collect();
    // A few words and an amount that have become an entry are not a fact as well.
    let is_entry =
        |proposal: &Proposal| matches!(proposal.note.memory.form, Form::Entry { .. }) && proposal.confidence >= SURE;
    let is_logged = |said: &Proposal| {
        said.note.memory.form == Form::Statement
            && said.note.terms.len() <= 6
            && judged.iter().any(|entry| is_entry(entry) && entry.overlaps(said))
    };
    judged.iter().filter(|proposal| !is_logged(proposal)).cloned().collect()
}

pub struct Learner<'a> {
    pub archive: Archive<'a>,
    pub settings: &'a Settings,
}

impl Learner<'_> {
    /// The bank gains what the session bears on, and is otherwise left as it is.
    pub fn review(&self, bank: &mut Bank, mut study: Study) -> Result<Review> {
        self.look_up(bank, &study)?;
        let bank = &*bank;
        study.proposals = in_light_of(bank, &study.proposals);
        let gate = &self.settings.gate;
        let assignment = projects::assign(bank, &study, gate.quiet_days)
            .filter(|_| gate.strategy == Strategy::Structure && bank.provenance(study.session) != Provenance::Saved);
        let mut items = Vec::new();
        if !study.proposals.is_empty() || study.interest.is_some() {
            let mut draft = bank.clone();
            let mut consolidator = Consolidator::new(&mut draft, self.archive);
            // The unsure ones are tried last, so that they do not colour what the ticked ones would do.
            let (likely, unsure): (Vec<&Proposal>, Vec<&Proposal>) =
                study.proposals.iter().partition(|proposal| proposal.confidence >= SURE);
            let unsure = if unsure.is_empty() { study.interest.iter().collect() } else { unsure };
            for proposal in likely.into_iter().chain(unsure) {
                items.push(ReviewItem {
                    effects: consolidator.apply(proposal, None)?,
                    proposal: proposal.clone(),
                    accepted: false,
                    applied: false,
                });
            }
            items.retain(|item| !item.effects.is_empty() || item.proposal.intent == Intent::Open);
            // That it matches an open task or a known taste is evidence that the reader did not have.
            let settles = |item: &&mut ReviewItem| {
                item.effects.iter().any(|effect| matches!(effect.verb, Verb::Complete | Verb::Retract))
            };
            for item in items
                .iter_mut()
                .filter(settles)
                .filter(|item| matches!(item.proposal.intent, Intent::Complete | Intent::Cancel | Intent::Withdraw))
            {
                item.proposal.confidence = item.proposal.confidence.max(0.8);
            }
        }
        let effective: Vec<&Proposal> = items.iter().map(|item| &item.proposal).collect();
        let decision = gate::decide(bank, &study, &effective, assignment.as_ref(), gate.strategy);
        let wanted = gate::lessons(bank, &study) > 1.0;
        let mut review = Review { study, decision, assignment, items, reopened: false };
        review.tick(wanted);
        Ok(review)
    }

    /// Returns the sessions, bypassed until now, that a new project has claimed.
    pub fn accept(&self, bank: &mut Bank, review: &Review) -> Result<Vec<Session>> {
        let Review { study, assignment, .. } = review;
        projects::look_up(bank, self.archive, study, self.settings.gate.quiet_days)?;
        let assignment = assignment.as_ref().filter(|_| review.decision.keep);
        bank.update_session(study.session, |note| note.topic = Some(study.topic.clone()));
        assignment.inspect(|assignment| projects::join(bank, assignment, study));
        let project = assignment.map(|assignment| assignment.project);
        if review.reopened {
            self.look_up_traces(bank, study.session)?;
        }
        review.items.iter().filter(|item| item.applied).for_each(|item| reopen::amend(bank, item, study.session));
        let accepted: Vec<&Proposal> =
            review.items.iter().filter(|item| item.accepted && !item.applied).map(|item| &item.proposal).collect();
        self.consolidate(bank, &accepted, project)?;
        accepted.iter().for_each(|proposal| projects::close_if_finished(bank, proposal, project));
        projects::close_quiet(bank, study.at, self.settings.gate.quiet_days);
        bank.update_session(study.session, |note| {
            let session = &mut note.session;
            let kept_before = session.gate.take().filter(|gate| gate.keep && !review.reopened);
            let keep = review.decision.keep
                && (review.items.iter().any(|item| item.accepted)
                    || project.is_some()
                    || review.decision.overridden
                    || self.settings.gate.strategy != Strategy::Structure);
            session.gate = kept_before.filter(|_| !keep).or(Some(GateDecision { keep, ..review.decision.clone() }));
            (session.status, session.learnt) = (SessionStatus::Done, if keep { study.length } else { session.learnt });
        });
        let claimed = assignment
            .iter()
            .flat_map(|assignment| &assignment.reassigned)
            .filter_map(|id| Some(&bank.session(*id)?.session));
        Ok(claimed.filter(|session| session.gate.as_ref().is_some_and(|gate| !gate.keep)).cloned().collect())
    }

    /// Learns after all from a bypassed session that has turned out to belong to a project.
    pub fn reclaim(&self, bank: &mut Bank, study: &Study) -> Result<()> {
        let Some(project) =
            bank.session(study.session).and_then(|note| bank.projects.get(&note.session.project?)).cloned()
        else {
            return Ok(());
        };
        let mut proposals: Vec<&Proposal> =
            study.proposals.iter().filter(|proposal| proposal.confidence > SURE / 2.0).collect();
        if proposals.is_empty() {
            proposals.extend(&study.interest);
        }
        self.consolidate(bank, &proposals, Some(project.id))?;
        bank.update_session(study.session, |note| {
            note.session.learnt = study.length;
            if let Some(gate) = &mut note.session.gate {
                (gate.keep, gate.reason) = (true, format!("turned out to belong to project \"{}\"", project.label));
            }
        });
        Ok(())
    }

    /// What recall sees of a session that has not been reviewed yet.
    pub fn apply_provisionally(&self, bank: &mut Bank, study: &Study) -> Result<()> {
        study.proposals.iter().try_for_each(|proposal| look_up(bank, self.archive, proposal))?;
        self.consolidate(
            bank,
            &in_light_of(bank, &study.proposals)
                .iter()
                .filter(|proposal| proposal.confidence >= SURE)
                .collect::<Vec<_>>(),
            None,
        )
    }

    /// Brings into the bank whatever the session bears on.
    pub fn look_up(&self, bank: &mut Bank, study: &Study) -> Result<()> {
        projects::look_up(bank, self.archive, study, self.settings.gate.quiet_days)?;
        study.proposals.iter().try_for_each(|proposal| look_up(bank, self.archive, proposal))
    }

    pub fn consolidate(&self, bank: &mut Bank, proposals: &[&Proposal], project: Option<Id>) -> Result<()> {
        // A session about a project may also mention the dog.
        let belongs = |proposal: &Proposal| {
            let Some(project) = project.and_then(|id| bank.projects.get(&id)) else { return false };
            let note = &proposal.note;
            !matches!(note.memory.form, Form::Entry { .. } | Form::Instruction)
                && (proposal.confidence == 0.0
                    || proposal.acts.any(&[Act::Project, Act::Progress, Act::Finish]) > 0.35
                    || projects::affinity(bank, project, &note.sense.text, &note.terms) > 0.2)
        };
        let projects: Vec<Option<Id>> =
            proposals.iter().map(|proposal| project.filter(|_| belongs(proposal))).collect();
        let mut consolidator = Consolidator::new(bank, self.archive);
        proposals
            .iter()
            .zip(projects)
            .try_for_each(|(proposal, project)| consolidator.apply(proposal, project).map(drop))
    }
}
