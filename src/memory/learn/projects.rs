//! The structure gate's project note: which undertaking, if any, a session belongs to.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Intent, Proposal, Study};
use crate::domain::{Form, Id, Memory, Outcome, Project, ProjectStatus, Retirement, SessionStatus, Vector};
use crate::memory::bank::{Archive, Bank, SessionNote};
use crate::memory::cards::Tag;
use crate::models::mlp::sigmoid;
use crate::models::reader::Act;
use crate::text::shorten;
use crate::text::words::Terms;

/// How far back a new project looks for sessions that were really its own.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(24 * 60);
/// Two sessions this close are on the same topic.
const SAME_TOPIC: f32 = 0.45;
/// Practical questions on one topic on this many earlier days make a project, though none said so.
const DAYS_TO_EMERGE: usize = 2;
/// In a large store, how many recent sessions, and how many of each project's memories, a session is compared with.
const MOST_SESSIONS: usize = 300;
const MOST_STATE: usize = 30;
const LONGEST_LABEL: usize = 48;

/// A session's place in the project note.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub project: Id,
    pub label: String,
    pub probability: f32,
    pub is_new: bool,
    /// Earlier sessions that turn out to belong to it.
    pub reassigned: Vec<Id>,
}

/// Brings into the bank the session itself, those of the weeks before it, and the state of each ongoing project.
pub fn look_up(bank: &mut Bank, archive: Archive, study: &Study, quiet_days: u32) -> Result<()> {
    if !bank.is_partial() {
        return Ok(());
    }
    let earlier = archive.tagged_within(Tag::Session, i64::MIN..=study.at.as_microsecond(), MOST_SESSIONS)?;
    bank.fetch_sessions(archive, earlier.into_iter().chain([study.session]))?;
    for project in ongoing(bank, study.at, quiet_days).cloned().collect::<Vec<_>>() {
        bank.fetch_sessions(archive, project.sessions.into_iter().rev().take(MOST_STATE))?;
        bank.fetch_tagged(archive, Tag::Project(project.id), MOST_STATE)?;
    }
    // What those on the same topic taught tells whether they could be the start of a project.
    let is_alike =
        |note: &&SessionNote| note.topic.as_ref().is_some_and(|topic| topic.cosine(&study.topic) >= SAME_TOPIC);
    for session in bank.sessions().filter(is_alike).take(MOST_STATE).map(|note| note.session.id).collect::<Vec<_>>() {
        bank.fetch(archive, archive.citing_session(session)?)?;
    }
    Ok(())
}

pub fn ongoing(bank: &Bank, at: Timestamp, quiet_days: u32) -> impl Iterator<Item = &Project> {
    let shown = bank.projects.values().filter(|project| project.hidden_with.is_none());
    shown.filter(move |project| project.status == ProjectStatus::Ongoing && !is_quiet(project, at, quiet_days))
}

fn is_quiet(project: &Project, at: Timestamp, quiet_days: u32) -> bool {
    at.duration_since(project.last_active).as_hours() > 24 * i64::from(quiet_days)
}

/// The probability that a text belongs to the project, from its meaning and from the project's own words in it.
pub fn affinity(bank: &Bank, project: &Project, topic: &Vector, terms: &Terms) -> f32 {
    let topics = project.sessions.iter().filter_map(|id| bank.session(*id)?.topic.as_ref());
    let Some(centre) = Vector::blend(topics.map(|topic| (topic, 1.0))) else { return 0.0 };
    let state = bank.notes().filter(|note| note.memory.project == Some(project.id) && note.memory.forgotten.is_none());
    let names_its_state = state.into_iter().any(|note| note.key.shared(terms) > 0);
    // One session may have been a passing remark; several are a project.
    let standing = if project.sessions.len() > 1 { 0.0 } else { -1.2 };
    // A long conversation shares a word with anything.
    let wording = (Terms::of(&project.label).shared(terms).min(1) as f32 * 1.5 + f32::from(names_its_state))
        * (12.0 / terms.len().max(12) as f32);
    sigmoid(14.0 * (centre.cosine(topic) - 0.45 - vagueness(terms)) + wording + standing)
}

/// The mean of many sentences is close to every other such mean, so a rambling session must be closer to count.
fn vagueness(terms: &Terms) -> f32 {
    0.3 * (terms.len() as f32 / 20.0).ln().max(0.0)
}

pub fn assign(bank: &Bank, study: &Study, quiet_days: u32) -> Option<Assignment> {
    let sure = || study.proposals.iter().filter(|proposal| proposal.confidence >= 0.65);
    let reports_progress = sure().any(|proposal| proposal.acts.any(&[Act::Progress, Act::Project, Act::Finish]) > 0.3);
    let is_engaged = reports_progress || (study.practical && sure().next().is_some());
    // A rambling chat that reports no progress belongs to a project only if it names it.
    let may_join = |project: &&Project| {
        vagueness(&study.terms) < 0.1
            || sure().any(|proposal| proposal.acts.of(Act::Progress) > 0.6)
            || Terms::of(&project.label).share_in(&study.terms) > 0.6
    };
    let scored = ongoing(bank, study.at, quiet_days)
        .filter(may_join)
        .map(|project| (affinity(bank, project, &study.topic, &study.terms), project));
    let known = scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(probability, _)| *probability >= if is_engaged { 0.15 } else { 0.5 });
    let named = ongoing(bank, study.at, quiet_days)
        .find(|project| study.project_label.as_ref().is_some_and(|label| label.eq_ignore_ascii_case(&project.label)));
    if let Some((probability, project)) = known.or(named.map(|project| (0.7, project))) {
        return Some(Assignment {
            project: project.id,
            label: project.label.clone(),
            probability: probability.max(0.6),
            is_new: false,
            reassigned: Vec::new(),
        });
    }
    let earlier = isolated_like(bank, study);
    let practical_days: BTreeSet<_> = earlier
        .iter()
        .filter(|note| note.session.gate.as_ref().is_some_and(|gate| gate.practical))
        .map(|note| note.session.started.date())
        .collect();
    let announced = sure().find(|proposal| {
        proposal.intent == Intent::StartProject
            && (proposal.note.memory.value.is_some() || vagueness(&study.terms) == 0.0)
            && proposal.acts.of(Act::Project) > 0.35 + vagueness(&study.terms)
    });
    let recurs = (is_engaged && earlier.len() > usize::from(!reports_progress))
        || (study.practical && practical_days.len() >= DAYS_TO_EMERGE);
    // All rambling chats resemble each other, so there a recurring topic is not enough.
    let emerges =
        recurs && (vagueness(&study.terms) == 0.0 || sure().any(|proposal| proposal.acts.of(Act::Progress) > 0.85));
    let emerging = || {
        study.project_label.clone().filter(|_| reports_progress).or_else(|| study.subject.clone().filter(|_| emerges))
    };
    let label = announced.map(|proposal| proposal.note.memory.value_or_text().to_owned()).or_else(emerging)?;
    Some(Assignment {
        project: Project::id_from(study.session),
        label: shorten(&label, LONGEST_LABEL),
        probability: announced.map_or(0.75, |proposal| proposal.confidence),
        is_new: true,
        reassigned: earlier.iter().map(|note| note.session.id).collect(),
    })
}

fn isolated_like<'a>(bank: &'a Bank, study: &Study) -> Vec<&'a SessionNote> {
    // Logging amounts and stating tastes are habits, and no undertaking.
    let told = bank.live().filter(|note| {
        matches!(note.memory.form, Form::Statement | Form::Happening | Form::Task { .. } | Form::Event { .. })
    });
    let telling: BTreeSet<Id> = told.flat_map(|note| &note.memory.sources).map(|source| source.session).collect();
    let belongs = |note: &&SessionNote| {
        let (session, age) = (&note.session, study.at.duration_since(note.session.started.timestamp()));
        let engaged = session
            .gate
            .as_ref()
            .is_some_and(|gate| !gate.overridden && (gate.practical || telling.contains(&session.id)));
        let isolated =
            session.project.is_none() && session.status == SessionStatus::Done && session.id != study.session;
        isolated
            && engaged
            && !age.is_negative()
            && age <= LOOK_BACK
            && note
                .topic
                .as_ref()
                .is_some_and(|topic| topic.cosine(&study.topic) >= SAME_TOPIC + 2.0 * vagueness(&study.terms))
    };
    let mut like: Vec<&SessionNote> = bank.sessions().filter(belongs).collect();
    like.sort_by_key(|note| note.session.started.timestamp());
    like
}

pub fn join(bank: &mut Bank, assignment: &Assignment, study: &Study) {
    let Assignment { project: id, label, reassigned, .. } = assignment.clone();
    let project = bank.projects.entry(id).or_insert(Project {
        id,
        label,
        status: ProjectStatus::Ongoing,
        sessions: Vec::new(),
        last_active: study.at,
        hidden_with: None,
    });
    project.last_active = project.last_active.max(study.at);
    let joining: Vec<Id> =
        reassigned.into_iter().chain([study.session]).filter(|session| !project.sessions.contains(session)).collect();
    project.sessions.extend(&joining);
    joining.into_iter().for_each(|session| bank.update_session(session, |note| note.session.project = Some(id)));
}

/// Closes the project that the proposal says is over, with the statements that it was under way.
pub fn close_if_finished(bank: &mut Bank, proposal: &Proposal, own: Option<Id>) {
    let said = &proposal.note;
    let ends = |project: &&Project| {
        let label = Terms::of(&project.label);
        match proposal.intent {
            Intent::FinishProject => {
                affinity(bank, project, &said.sense.text, &said.terms) > 0.3
                    || (own == Some(project.id) && said.key.is_empty())
            }
            Intent::Cancel | Intent::End | Intent::Complete => {
                label.share_in(&said.key) >= 0.5 && said.key.share_in(&label) >= 0.5
            }
            _ => false,
        }
    };
    let Some(id) = bank
        .projects
        .values()
        .filter(|project| project.status == ProjectStatus::Ongoing)
        .find(ends)
        .map(|project| project.id)
    else {
        return;
    };
    let Some(project) = bank.projects.get_mut(&id) else { return };
    project.status = ProjectStatus::Completed;
    let label = project.label.clone();
    let announcing = bank.live().filter(|note| {
        note.memory.project == Some(id) && label_of(&note.memory) == label && note.memory.learnt < said.memory.learnt
    });
    for announcement in
        announcing.filter(|note| !note.memory.is_guarded()).map(|note| note.memory.id).collect::<Vec<_>>()
    {
        bank.update(announcement, |memory| {
            memory.retired =
                Some(Retirement { at: said.memory.learnt, how: Outcome::Done, successor: None, source: None })
        });
    }
}

pub fn close_quiet(bank: &mut Bank, at: Timestamp, quiet_days: u32) {
    let ongoing = bank.projects.values_mut().filter(|project| project.status == ProjectStatus::Ongoing);
    ongoing
        .filter(|project| is_quiet(project, at, quiet_days))
        .for_each(|project| project.status = ProjectStatus::Quiet);
}

/// A label is the user's words too, so it goes into the bin and out of it with the memory that it was taken from.
pub fn hide_forgotten_labels(bank: &mut Bank) {
    let change = |memory: &Memory| {
        let project = bank.projects.get(&memory.project?)?;
        let (label, hidden_with) = match memory.forgotten {
            Some(_) if project.label == label_of(memory) => ("(forgotten)".to_owned(), Some(memory.id)),
            None if project.hidden_with == Some(memory.id) => (label_of(memory), None),
            _ => return None,
        };
        Some((project.id, Project { label, hidden_with, ..project.clone() }))
    };
    let changed: Vec<(Id, Project)> = bank.notes().filter_map(|note| change(&note.memory)).collect();
    bank.projects.extend(changed);
}

fn label_of(memory: &Memory) -> String {
    shorten(memory.value_or_text(), LONGEST_LABEL)
}
