//! The read path: query → need → plan → search and arithmetic → user state. Nothing here changes the store.

mod archive;
pub mod grpo;
pub mod ledger;
mod lists;
pub mod llm;
mod lookup;
mod plan;
mod query;
mod quotes;
pub mod rank;
mod rewrite;
mod state;
mod trace;

use std::borrow::Cow;
use std::time::Instant;

use anyhow::Result;
use heed::RoTxn;
use jiff::ZonedDateTime;

pub use self::archive::Hit;
pub use self::plan::{Plan, Target};
pub use self::query::Query;
pub use self::rewrite::Policy;
pub use self::state::{Line, Section, UserState};
pub use self::trace::{Candidate, Trace};
use super::bank::{Archive, Bank};
use super::note::Note;
use super::profile::{self, Facet};
use crate::domain::{Id, Moment};
use crate::models::reader::Reader;
use crate::models::retriever::Retriever;
use crate::settings::Settings;
use crate::store::Store;
use crate::text::dates::{Calendar, Lean};

#[derive(Clone, Debug)]
pub struct Question {
    pub text: String,
    /// The user's earlier messages in this conversation, oldest first.
    pub earlier: Vec<String>,
    pub now: ZonedDateTime,
    /// In characters.
    pub budget: usize,
    /// The conversation that it is asked in, which the model sees already.
    pub session: Option<Id>,
    /// The state goes to another machine, so private memories stay out.
    pub leaves_machine: bool,
}

/// The memories as they stood at one moment.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub bank: &'a Bank,
    pub settings: &'a Settings,
    pub now: Moment,
    pub leaves_machine: bool,
}

impl<'a> View<'a> {
    /// Learnt by now, not forgotten, and allowed out.
    pub fn known(self) -> impl Iterator<Item = &'a Note> {
        self.bank.notes().filter(move |note| self.shows(note))
    }

    pub fn current(self) -> impl Iterator<Item = &'a Note> {
        self.known().filter(move |note| note.memory.holds(self.now))
    }

    pub fn shows(self, note: &Note) -> bool {
        note.memory.forgotten.is_none()
            && note.memory.learnt <= self.now.instant
            && !(note.memory.private && self.leaves_machine)
    }

    pub fn calendar(self, lean: Lean) -> Calendar {
        Calendar { today: self.now.date, week_start: self.settings.calendar.week_start, lean }
    }
}

#[derive(Clone, Copy)]
pub struct Recaller<'a> {
    pub view: View<'a>,
    pub store: &'a Store,
    pub txn: &'a RoTxn<'a>,
    /// Without it, recall goes by words alone.
    pub reader: Option<&'a Reader>,
    pub retriever: Option<&'a Retriever>,
}

impl<'a> Recaller<'a> {
    /// Follows `plan` if the llm engine has made one, and otherwise makes its own.
    pub fn recall(&self, question: &Question, plan: Option<Plan>, mut trace: Option<&mut Trace>) -> Result<UserState> {
        let started = Instant::now();
        let earlier = if self.view.settings.recall.planning { question.earlier.as_slice() } else { &[] };
        let query = Query::in_conversation(self.reader, &question.text, earlier, self.view.calendar(Lean::Past))?;
        let mut bank = Cow::Borrowed(self.view.bank);
        let near = self.look_up(&mut bank, &query)?;
        let plan = plan.unwrap_or_else(|| Plan::local(&query, self.on(&bank).view));
        let mut queries = vec![query];
        for step in &plan.steps {
            if queries.iter().all(|query| query.text != step.query) {
                queries.push(Query { text: step.query.clone(), ..Query::read(self.reader, &step.query)? });
                self.look_up(&mut bank, &queries[queries.len() - 1])?;
            }
            self.look_up_for(&mut bank, step.store, query_of(step, &queries), &near)?;
        }
        if let Some(trace) = trace.as_deref_mut() {
            trace.stored = trace.asked_about.map(|id| self.archive().note(id)).transpose()?.flatten();
        }
        let recaller = self.on(&bank);
        let mut state = recaller.follow(plan, &queries, question, trace.as_deref_mut())?;
        let offered = trace.is_some().then(|| state.lines.clone());
        state.settle(question.budget);
        trace.zip(offered).into_iter().for_each(|(trace, offered)| trace.conclude(&offered, &state, recaller.view));
        state.milliseconds = started.elapsed().as_secs_f32() * 1000.0;
        Ok(state)
    }

    fn archive(&self) -> Archive<'a> {
        Archive(self.store, self.txn)
    }

    /// The same, with a bank that has had more looked up.
    fn on<'b>(&self, bank: &'b Bank) -> Recaller<'b>
    where
        'a: 'b,
    {
        Recaller { view: View { bank, ..self.view }, ..*self }
    }

    fn follow(
        &self,
        plan: Plan,
        queries: &[Query],
        question: &Question,
        mut trace: Option<&mut Trace>,
    ) -> Result<UserState> {
        let mut state = UserState::new(plan);
        self.always(&mut state);
        for step in state.plan.steps.clone() {
            let query = query_of(&step, queries);
            match step.store {
                Target::Ledger => state.answer(ledger::figures(query, self.view, self.reader)?),
                Target::Tasks => state.answer(lists::tasks(query, self.view)),
                Target::Events => state.answer(lists::events(query, self.view)),
                Target::Documents => state.answer(lists::document(query, self.view)),
                Target::Profile => state.answer(lists::portrait(self.view)),
                Target::Preferences => state.extend(lists::preferences(query, self.view, state.plan.need.wants_ideas)),
                Target::Memories | Target::Past => {
                    self.search(query, step.store == Target::Past, &mut state, trace.as_deref_mut())?
                }
                Target::Archive if state.sufficient => {}
                Target::Archive => {
                    state.tier = super::tiers::ARCHIVE;
                    state.extend(quotes::find(self, query, question.session, state.plan.need.personal)?);
                }
            }
        }
        // The model has this very message in front of it.
        let just_said = |id: &Id| {
            self.view
                .bank
                .get(*id)
                .is_some_and(|note| note.memory.learnt == self.view.now.instant && question.session.is_some())
        };
        state.lines.retain(|line| line.section == Section::Figure || !line.memories.first().is_some_and(just_said));
        Ok(state)
    }

    /// A name and standing instructions are all that goes into every prompt.
    fn always(&self, state: &mut UserState) {
        let mut standing: Vec<&Note> = self
            .view
            .current()
            .filter(|note| matches!(profile::facet(note), Some(Facet::Name | Facet::Instruction)))
            .collect();
        standing.sort_by_key(|note| note.memory.learnt);
        state.extend(
            standing.into_iter().map(|note| Line { section: Section::Profile, ..Line::of(note, self.view, 2.0) }),
        );
    }

    fn search(&self, query: &Query, wants_past: bool, state: &mut UserState, trace: Option<&mut Trace>) -> Result<()> {
        let personal = state.plan.need.personal;
        let (mut found, mut rewritten) = (rank::search(query, self.view, wants_past), None);
        if let Some(reader) =
            self.reader.filter(|_| self.view.settings.recall.rewriter && !found.sufficient && personal > 0.3)
        {
            let policy = self.view.bank.personal.policy.as_ref().unwrap_or_else(|| Policy::shipped());
            rewritten = policy.rewrite(reader, query, self.view, &found)?;
        }
        if let Some(rewritten) = &rewritten {
            found = rank::search(rewritten, self.view, wants_past);
            state.rewrite = Some(rewritten.text.clone());
        }
        state.tier = state.tier.max(found.tier);
        // A list or a figure is the answer already; only what is clearly relevant is added to it.
        let personal = if state.sufficient { personal.min(0.3) } else { personal };
        trace
            .into_iter()
            .for_each(|trace| trace.record(rewritten.as_ref().unwrap_or(query), &found, personal, self.view));
        state.sufficient |= found.answers();
        state.extend(rank::choose(&found, self.view, personal, wants_past));
        Ok(())
    }
}

fn query_of<'q>(step: &plan::Step, queries: &'q [Query]) -> &'q Query {
    queries[1..].iter().find(|query| query.text == step.query).unwrap_or(&queries[0])
}
