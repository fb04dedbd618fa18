//! "Forget that": the memories go to the bin, with their sentences and the replies that echoed them.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::{Consolidator, Verb};
use crate::domain::{Forgetting, Id, Memory, Message, Role, Source};
use crate::memory::bank::{Archive, Bank};
use crate::memory::cards::Tag;
use crate::memory::heads;
use crate::memory::learn::Proposal;
use crate::memory::note::Note;
use crate::memory::recall::Query;
use crate::text::words::Terms;
use crate::text::{pattern, sentences};

/// Words in a request to forget that do not say what.
const REQUEST_WORDS: &str = "forget said say told tell mentioned mention thing things stuff whole everything anything earlier last bit part \
    delete remove erase wipe scrub keep save saved remember memory memories want know kept stored record notes";

impl Consolidator<'_> {
    pub(super) fn forget(&mut self, proposal: &Proposal) -> Result<()> {
        let request = &proposal.note;
        let topic = request.key.without(&Terms::of(REQUEST_WORDS));
        topic.iter().try_for_each(|term| self.bank.fetch_tagged(self.archive, Tag::Word(term), usize::MAX))?;
        let follows_request =
            self.bank.notes().any(|note| note.memory.forgotten.is_some() && note.shares_message_with(request));
        if follows_request && (topic.is_empty() || request.memory.sources.iter().any(|source| source.span.start == 0)) {
            return Ok(());
        }
        let mut targets = if topic.is_empty() { self.last_said(proposal) } else { self.about(proposal, &topic) };
        targets.extend(proposal.target);
        let at = Timestamp::now();
        for id in targets {
            self.record(Verb::Forget, id, self.bank.get(id).map(|note| note.memory.text.clone()));
            bin(self.bank, self.archive, id, at)?;
        }
        // The request names the topic too, and the archive may hold it where no memory was made.
        let mut echoes = echoes(self.archive, &request.memory)?;
        let naming = self.archive.0.messages_with(self.archive.1, &topic)?;
        let earlier = naming.iter().filter(|message| message.at.timestamp() <= request.memory.learnt);
        echoes.extend(earlier.flat_map(|message| sentences_with(message, &topic)));
        if self.effects.is_empty() {
            self.record(Verb::Forget, request.memory.id, request.memory.value.clone());
        }
        self.bank.put(Note::new(
            Memory { forgotten: Some(Forgetting { at, echoes }), ..request.memory.clone() },
            request.sense.clone(),
        ));
        Ok(())
    }

    fn candidates<'p>(&'p self, proposal: &'p Proposal) -> impl Iterator<Item = &'p Note> {
        self.bank
            .notes()
            .filter(|note| note.memory.forgotten.is_none() && note.memory.learnt <= proposal.note.memory.learnt)
    }

    /// Whatever was learnt from the latest message that taught anything, if that was within a day.
    fn last_said(&self, proposal: &Proposal) -> BTreeSet<Id> {
        let recent = |note: &&Note| proposal.note.memory.learnt.duration_since(note.memory.learnt).as_hours() < 24;
        let Some(last) = self.candidates(proposal).filter(recent).max_by_key(|note| note.memory.learnt) else {
            return BTreeSet::new();
        };
        self.candidates(proposal)
            .filter(|note| note.memory.id == last.memory.id || note.shares_message_with(last))
            .map(|note| note.memory.id)
            .collect()
    }

    fn about(&self, proposal: &Proposal, topic: &Terms) -> BTreeSet<Id> {
        // Whatever is about a person names them, and their family's other news is no part of it.
        let named = self.candidates(proposal).filter(|note| topic.is_within(&note.terms) || topic.is_within(&note.who));
        let named: Vec<&Note> = named.collect();
        let is_name = |note: &&Note| {
            pattern!(r"\p{Ll} (\p{Lu}\w+)").captures_iter(&note.memory.text).any(|name| Terms::of(&name[1]) == *topic)
        };
        if named.iter().any(is_name) && named.iter().any(|note| !note.who.is_empty()) {
            return named.iter().map(|note| note.memory.id).collect();
        }
        let query = Query::about(&proposal.note, topic);
        let score = |note: &Note| heads::shipped().relevance(&query, note).max(f32::from(topic.is_within(&note.terms)));
        let score = |note: &Note| {
            Some(score(note)).filter(|&score| score >= 0.7 || topic.shared(&note.terms) > 0).unwrap_or(0.0)
        };
        let top = self.candidates(proposal).map(score).fold(0.0, f32::max);
        let direct: Vec<&Note> = self.candidates(proposal).filter(|note| score(note) >= top.clamp(0.35, 0.8)).collect();
        let said_with_it = |note: &Note| {
            direct.iter().any(|hit| hit.shares_message_with(note) && hit.sense.areas.cosine(&note.sense.areas) > 0.5)
        };
        let targets = self
            .candidates(proposal)
            .filter(|note| direct.iter().any(|hit| hit.memory.id == note.memory.id) || said_with_it(note));
        targets.map(|note| note.memory.id).collect()
    }
}

/// Moves a memory to the bin with the versions that it replaced, which would give it away.
pub fn bin(bank: &mut Bank, archive: Archive, id: Id, at: Timestamp) -> Result<()> {
    bank.fetch_with_predecessors(archive, &[id], usize::MAX)?;
    let leads_to_it = |note: &&Note| {
        note.memory.forgotten.is_none() && bank.latest_version(note, |version| version.memory.id == id).memory.id == id
    };
    for memory in bank.notes().filter(leads_to_it).map(|note| note.memory.clone()).collect::<Vec<_>>() {
        let echoes = echoes(archive, &memory)?;
        bank.update(memory.id, |memory| memory.forgotten = Some(Forgetting { at, echoes }));
    }
    Ok(())
}

/// The reply to each of a memory's sources, and every later sentence of the assistant's that repeats its value.
pub fn echoes(Archive(store, txn): Archive, memory: &Memory) -> Result<Vec<Source>> {
    let mut replies: Vec<Source> = Vec::new();
    for source in &memory.sources {
        let mut later = store.transcript(txn, source.session)?.into_iter().skip_while(|said| said.id != source.message);
        let reply =
            later.find(|said| said.role == Role::Assistant).map(|reply| Source::of(&reply, 0..reply.text.len()));
        replies.extend(reply.filter(|reply| !replies.contains(reply)));
    }
    let value = Terms::of(memory.value_or_text());
    let mut repeats = store.messages_with(txn, &value)?;
    repeats.retain(|message| {
        message.role == Role::Assistant
            && message.at.timestamp() >= memory.learnt
            && replies.iter().all(|reply| reply.message != message.id)
    });
    Ok(replies.into_iter().chain(repeats.iter().flat_map(|message| sentences_with(message, &value))).collect())
}

fn sentences_with(message: &Message, terms: &Terms) -> Vec<Source> {
    let holding = sentences::split(&message.text)
        .into_iter()
        .filter(|range| terms.is_within(&Terms::of(&message.text[range.clone()])));
    holding.map(|range| Source::of(message, range)).collect()
}
