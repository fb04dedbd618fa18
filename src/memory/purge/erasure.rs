//! Finds every place where the words of purged memories stand, and takes them out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;
use heed::RwTxn;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::Purged;
use super::cuts::{Cuts, blank, words_among};
use crate::domain::{Id, Memory, Message, Origin, Project, Role, Source};
use crate::memory::Given;
use crate::memory::bank::{Bank, spans};
use crate::memory::note::Note;
use crate::memory::recall::Section;
use crate::models::reader::Sense;
use crate::store::{Seq, Store};
use crate::text::words::Terms;
use crate::text::{pattern, sentences};

/// A key word that is in more other messages than this is an ordinary word of this person's, and is left in them.
const MOST_STRAYS: usize = 12;

pub struct Erasure {
    doomed: BTreeSet<Id>,
    /// What the bin would hide for them, by message.
    hidden: HashMap<Id, Vec<Range<usize>>>,
    /// The words of all that goes which no remaining memory has.
    telling: Terms,
    /// Each key phrase and name among those. They give it away wherever they stand.
    marks: Vec<Terms>,
    /// The sentences that go, by which an old reply's quotes are recognised.
    quotes: Vec<Terms>,
    /// Those that lose words, and the one that goes whole.
    sessions: BTreeSet<Id>,
    projects: BTreeSet<Id>,
    lost: BTreeSet<Id>,
    purged: Purged,
}

type Changed = Vec<(Seq, Message)>;

impl Erasure {
    pub fn new(bank: &Bank, doomed: &BTreeSet<Id>, lost: &[Message], is_thorough: bool) -> Self {
        let (going, mut staying): (Vec<&Note>, Vec<&Note>) =
            bank.notes().partition(|note| doomed.contains(&note.memory.id));
        staying.retain(|note| note.memory.origin != Origin::Derived);
        let kept: Terms = staying
            .iter()
            .flat_map(|note| note.terms.iter().chain(note.key.iter()).chain(note.who.iter()))
            .cloned()
            .collect();
        let sources = || going.iter().flat_map(|note| &note.memory.sources).map(|source| source.quote.as_str());
        let said = || sources().chain(lost.iter().map(|message| message.text.as_str()));
        let texts = said().chain(going.iter().map(|note| note.memory.text.as_str()));
        let mut marks: Vec<Terms> = going.iter().flat_map(|note| marks(note)).map(|mark| mark.without(&kept)).collect();
        marks.retain(|mark| is_thorough && !mark.is_empty());
        let mut hidden: HashMap<Id, Vec<Range<usize>>> = HashMap::new();
        for source in going.iter().flat_map(|note| spans(&note.memory)) {
            hidden.entry(source.message).or_default().push(source.span.clone());
        }
        let names_it = |note: &&&Note| going.iter().any(|gone| gone.key_or_terms().is_within(&note.terms));
        Self {
            telling: texts.flat_map(crate::text::words::terms).filter(|term| !kept.contains(term)).collect(),
            quotes: said().map(Terms::of).collect(),
            sessions: lost.iter().map(|message| message.session).collect(),
            projects: going.iter().filter_map(|note| note.memory.project).collect(),
            lost: lost.iter().map(|message| message.id).collect(),
            purged: Purged {
                memories: doomed.len(),
                messages: lost.len(),
                related: staying.iter().filter(names_it).map(|note| note.memory.id).collect(),
                mentions: 0,
            },
            doomed: doomed.clone(),
            hidden,
            marks,
        }
    }

    /// The bank must be whole. Gives the messages that have lost words, as they now are.
    pub fn run(mut self, bank: &mut Bank, store: &Store, txn: &mut RwTxn) -> Result<(Purged, Changed)> {
        let told = self.replies_told(bank, store, txn)?;
        let changed = self.scrub_messages(bank, &told, store, txn)?;
        let marks: Terms = self.marks.iter().flat_map(Terms::iter).cloned().collect();
        self.scrub_bank(bank, &marks);
        let asked = self.sessions.iter().map(|&session| store.transcript(txn, session)).collect::<Result<Vec<_>>>()?;
        let asked: BTreeSet<Id> = asked.iter().flatten().map(|message| message.id).collect();
        for id in store.tables.given.ids(txn)? {
            if told.contains(&id) || asked.contains(&id) || mentions(&store.tables.given.get(txn, id)?, &marks) {
                store.tables.given.set(txn, id, None)?;
            }
        }
        self.shorten_history(bank, &marks, store, txn)?;
        self.purged.messages += changed.len();
        Ok((self.purged, changed))
    }

    /// The replies that were given something that goes, and so may have put it in other words.
    fn replies_told(&self, bank: &Bank, store: &Store, txn: &RwTxn) -> Result<BTreeSet<Id>> {
        let goes = |id: &Id| {
            self.doomed.contains(id)
                || bank.get(*id).is_some_and(|note| note.memory.evidence.iter().any(|id| self.doomed.contains(id)))
        };
        let mut told = BTreeSet::new();
        for id in store.tables.given.ids(txn)? {
            let given: Given = serde_json::from_value(store.tables.given.get(txn, id)?.unwrap_or_default())?;
            let quotes_it = |text: &str| {
                let quoted = Terms::of(text.split_once('"').map_or(text, |(_, quoted)| quoted));
                self.quotes.iter().any(|said| quoted.share_in(said).max(said.share_in(&quoted)) >= 0.5)
            };
            let mut lines = given.state.lines.iter();
            if lines
                .any(|line| line.memories.iter().any(goes) || line.section == Section::Quote && quotes_it(&line.text))
            {
                told.insert(id);
            }
        }
        Ok(told)
    }

    fn scrub_messages(
        &mut self,
        bank: &mut Bank,
        told: &BTreeSet<Id>,
        store: &Store,
        txn: &mut RwTxn,
    ) -> Result<Changed> {
        let mut found: BTreeMap<Seq, (Message, Vec<Range<usize>>)> = BTreeMap::new();
        let mut strays: Vec<Vec<Seq>> = vec![Vec::new(); self.marks.len()];
        for row in store.messages_from(txn, 0)? {
            let (seq, message) = row?;
            // Its session was deleted before, so only other memories' quotes of it are left.
            if message.text.is_empty() && self.hidden.contains_key(&message.id) {
                self.lost.insert(message.id);
                continue;
            }
            let passages = self.passages(bank, &message, told.contains(&message.id));
            if !self.marks.is_empty() {
                let rest = Cuts::new(&message.text, passages.clone()).apply(&message.text);
                let rest = Terms::of(&format!("{} {rest}", message.name.as_deref().unwrap_or_default()));
                self.marks
                    .iter()
                    .zip(&mut strays)
                    .filter(|(mark, _)| mark.is_within(&rest))
                    .for_each(|(_, seqs)| seqs.push(seq));
            }
            if !passages.is_empty() {
                found.insert(seq, (message, passages));
            }
        }
        let (rare, common): (Vec<_>, Vec<_>) =
            self.marks.drain(..).zip(strays).partition(|(_, seqs)| seqs.len() <= MOST_STRAYS);
        self.purged.mentions = common.into_iter().flat_map(|(_, seqs)| seqs).collect::<BTreeSet<_>>().len();
        for (mark, seqs) in rare {
            for seq in seqs {
                let Some(message) = store.message(txn, seq)? else { continue };
                let words = words_among(&message.text, &mark);
                found.entry(seq).or_insert((message, Vec::new())).1.extend(words);
            }
            self.marks.push(mark);
        }
        let (mut changed, mut moves) = (Vec::new(), HashMap::new());
        let tells = |name: &String| self.marks.iter().any(|mark| mark.is_within(&Terms::of(name)));
        for (seq, (message, ranges)) in found {
            let cuts = Cuts::new(&message.text, ranges);
            if !cuts.is_empty() || message.name.as_ref().is_some_and(tells) {
                let name = message.name.filter(|name| !tells(name));
                let message = Message { text: cuts.apply(&message.text), name, ..message };
                store.replace_message(txn, seq, &message)?;
                self.sessions.insert(message.session);
                moves.insert(message.id, (cuts, message.text.clone()));
                changed.push((seq, message));
            }
        }
        self.requote(bank, &moves);
        Ok(changed)
    }

    /// What the bin hid, widened to whole sentences where no other memory rests on them, and a told reply's repeats.
    fn passages(&self, bank: &Bank, message: &Message, was_told: bool) -> Vec<Range<usize>> {
        let mut passages = self.hidden.get(&message.id).cloned().unwrap_or_default();
        if passages.is_empty() && !was_told {
            return passages;
        }
        let staying = || bank.citing(message.id).filter(|note| !self.doomed.contains(&note.memory.id));
        let goes = |sentence: &Range<usize>| match message.role {
            Role::Assistant if was_told && Terms::of(&message.text[sentence.clone()]).shared(&self.telling) > 0 => true,
            _ => {
                passages.iter().any(|span| span.start < sentence.end && sentence.start < span.end)
                    && !staying()
                        .flat_map(|note| &note.memory.sources)
                        .any(|source| source.overlaps(message.id, sentence))
            }
        };
        let whole: Vec<Range<usize>> = sentences::split(&message.text).into_iter().filter(goes).collect();
        passages.extend(whole);
        passages
    }

    /// Removes the doomed, and makes the others quote the archive as it now reads.
    fn requote(&self, bank: &mut Bank, moves: &HashMap<Id, (Cuts, String)>) {
        let is_affected = |source: &Source| moves.contains_key(&source.message) || self.lost.contains(&source.message);
        let affected = bank.notes().filter(|note| spans(&note.memory).any(is_affected));
        let requote = |source: &mut Source| {
            if let Some((cuts, text)) = moves.get(&source.message) {
                source.span = cuts.moved(&source.span);
                source.quote = text.get(source.span.clone()).unwrap_or_default().to_owned();
            }
            !self.lost.contains(&source.message)
        };
        for mut memory in affected.map(|note| note.memory.clone()).collect::<Vec<Memory>>() {
            memory.sources.retain_mut(requote);
            memory.retired.iter_mut().for_each(|retired| _ = retired.source.take_if(|source| !requote(source)));
            memory.forgotten.iter_mut().for_each(|forgotten| forgotten.echoes.retain_mut(requote));
            // So that an older export's copy does not win a merge. Its vector was of the whole sentence.
            bank.put(Note::new(Memory { changed: Some(Timestamp::now()), ..memory }, Sense::blank()));
        }
        let rests_on_it = |note: &&Note| note.memory.evidence.iter().any(|id| self.doomed.contains(id));
        let insights: Vec<Id> = bank.notes().filter(rests_on_it).map(|note| note.memory.id).collect();
        self.doomed.iter().chain(&insights).for_each(|&id| bank.remove(id));
    }

    fn scrub_bank(&mut self, bank: &mut Bank, marks: &Terms) {
        let personal = &mut bank.personal;
        personal.purged.extend(&self.doomed);
        personal
            .feedback
            .retain(|feedback| !self.doomed.contains(&feedback.memory) && !mentions(&feedback.query, marks));
        (personal.summaries, personal.anchor) = Default::default();
        let touched = self.sessions.iter().filter_map(|&id| bank.session(id)?.session.project);
        self.projects.extend(touched.chain(self.sessions.iter().map(|&session| Project::id_from(session))));
        bank.projects.retain(|_, project| !project.sessions.is_empty());
        for project in bank.projects.values_mut() {
            blank(&mut project.label, if self.projects.contains(&project.id) { &self.telling } else { marks });
        }
        for mut note in bank.sessions().cloned().collect::<Vec<_>>() {
            let (before, is_touched) = (note.session.clone(), self.sessions.contains(&note.session.id));
            let session = &mut note.session;
            session.title.iter_mut().for_each(|title| blank(title, if is_touched { &self.telling } else { marks }));
            // A reason quotes its project's label, or is a model's own sentence.
            let is_near = is_touched || session.project.is_some_and(|id| self.projects.contains(&id));
            session
                .gate
                .iter_mut()
                .for_each(|gate| blank(&mut gate.reason, if is_near { &self.telling } else { marks }));
            if is_touched || *session != before {
                bank.put_session(note.session, note.topic.filter(|_| !is_touched));
            }
        }
    }

    /// Steps are undone in order, so all up to the last one that has to do with this can no longer be undone.
    fn shorten_history(&self, bank: &Bank, marks: &Terms, store: &Store, txn: &mut RwTxn) -> Result<()> {
        let cites_it = |memory: &Memory| spans(memory).any(|source| self.sessions.contains(&source.session));
        let mut last = None;
        for row in store.tables.journal.rev_iter(txn)? {
            let (number, operation) = row?;
            let mut before = operation.before.iter();
            if before.any(|(id, was)| bank.touched().contains(id) || was.as_ref().is_some_and(cites_it))
                || mentions(&operation, marks)
            {
                last = Some(number);
                break;
            }
        }
        last.map(|last| store.tables.journal.delete_range(txn, &(..=last))).transpose()?;
        Ok(store.tables.undone.clear(txn)?)
    }
}

/// Its key phrase, and each name or code in it.
fn marks(note: &Note) -> Vec<Terms> {
    let texts = note.memory.sources.iter().map(|source| &source.quote).chain([&note.memory.text]);
    let names = pattern!(r"[^.!?\s]\s+(\p{Lu}\w{2,}(?: \p{Lu}\w+)*)|\b(\p{L}+\d\w{2,}|\p{L}{3,}\d+|\d{5,})");
    let names = texts.flat_map(|text| names.captures_iter(text)).filter_map(|found| found.get(1).or(found.get(2)));
    let words = names.flat_map(|name| name.as_str().split(' ')).map(Terms::of);
    words.chain([note.key_or_terms().clone()]).collect()
}

/// Whether any text in a record has one of the terms.
fn mentions(record: &impl Serialize, terms: &Terms) -> bool {
    fn within(value: &Value, terms: &Terms) -> bool {
        match value {
            Value::String(text) => Terms::of(text).shared(terms) > 0,
            Value::Array(items) => items.iter().any(|item| within(item, terms)),
            Value::Object(fields) => fields.values().any(|field| within(field, terms)),
            _ => false,
        }
    }
    !terms.is_empty() && serde_json::to_value(record).map_or(true, |value| within(&value, terms))
}
