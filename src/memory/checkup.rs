//! Checks the records against each other and against all that is derived from them, and mends what is derived.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::bank::Bank;
use super::{Archive, Memories, cards};
use crate::domain::{Id, SessionStatus};
use crate::store::{self, Store, trouble};
use crate::text::counted;

const REPAIR: &str = "it is damaged, and `tierce doctor --repair` rebuilds it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Ok,
    Warning,
    Damage,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Severity,
    pub detail: String,
}

type Verdict = Result<(Severity, String)>;

fn finding(check: &'static str, verdict: Verdict) -> Finding {
    let (status, detail) = verdict.unwrap_or_else(|error| (Severity::Damage, format!("{:#}", trouble::explain(error))));
    Finding { check, status, detail }
}

impl Memories {
    /// Throws away both indexes and the catalogue. The catalogue is filed again at once, and the indexes catch up.
    pub fn repair(&mut self) -> Result<()> {
        self.release();
        Store::drop_indexes(&self.folder)?;
        self.change(None, |bank, store, txn| {
            bank.fetch_everything(Archive(store, txn))?;
            cards::refile(bank, store, txn)
        })?;
        self.index()?;
        self.is_busy(true).map(drop)
    }

    /// Changes nothing.
    pub fn examine(&mut self) -> Result<Vec<Finding>> {
        let store = self.store()?;
        let txn = store.read()?;
        let archive = Archive(&store, &txn);
        let bank = match self.whole_of(archive) {
            Ok(bank) => bank,
            Err(error) => return Ok(vec![finding("records", Err(error))]),
        };
        let (messages, vectors, (worded, planted)) =
            (store.message_count(&txn)?, store.vector_count(&txn)?, store.index_counts());
        // Read after the indexes, which may have grown meanwhile.
        let latest = store.message_count(&*store.read()?)?;
        let index = |held: Result<u32>, note: &str| {
            let held = held.map_err(|error| anyhow::anyhow!("{REPAIR}: {error:#}"))?;
            ensure!(held <= latest, "{REPAIR}: it holds {held} messages and the store only {latest}");
            Ok((Severity::Ok, format!("{held} of {messages} messages{}", if held < messages { note } else { "" })))
        };
        let embedded = format!("{vectors} of {messages} messages embedded by {}", store.embedder(&txn)?.0);
        let is_behind = messages > 0 && (vectors < messages || self.embedder_has_changed()?);
        let embedded = match self.settings.recall.archive_vectors && is_behind {
            true => (Severity::Warning, format!("{embedded}; `tierce reindex` catches up")),
            false => (Severity::Ok, embedded),
        };
        let backups = match &store::backups(&self.folder)[..] {
            [] => "none yet; `tierce backup` makes one".to_owned(),
            all @ [.., last] => format!("{}, the latest of {}", all.len(), last.at.strftime("%Y-%m-%d")),
        };
        Ok(vec![
            finding("records", check_records(&bank, archive)),
            finding("catalogue", check_catalogue(&bank, archive).context(REPAIR)),
            finding("word index", index(worded, "; the rest are added at the next search")),
            finding("vector index", index(planted, "; the rest are scanned exactly")),
            finding("vectors", Ok(embedded)),
            finding("backups", Ok((Severity::Ok, backups))),
        ])
    }
}

fn check_records(bank: &Bank, Archive(store, txn): Archive) -> Verdict {
    store.ensure_readable(txn)?;
    let mut texts: HashMap<Id, Option<String>> =
        bank.notes().flat_map(|note| &note.memory.sources).map(|source| (source.message, None)).collect();
    for row in store.messages_from(txn, 0)? {
        let (_, message) = row?;
        ensure!(bank.session(message.session).is_some(), trouble::Damaged("a message belongs to no session"));
        texts.entry(message.id).and_modify(|text| *text = Some(message.text));
    }
    let is_deleted = |id| bank.session(id).is_some_and(|note| note.session.status == SessionStatus::Purged);
    let misquoting = bank.notes().find(|note| {
        note.memory.sources.iter().filter(|source| !is_deleted(source.session)).any(|source| {
            texts[&source.message].as_ref().and_then(|text| text.get(source.span.clone())) != Some(&source.quote)
        })
    });
    if let Some(note) = misquoting {
        let id = note.memory.id.short();
        return Ok((
            Severity::Warning,
            format!("memory {id} quotes a message that is not in the archive; import the whole export"),
        ));
    }
    let (sessions, memories) = (bank.sessions().count(), bank.notes().count());
    Ok((
        Severity::Ok,
        format!("{}, {}", counted(sessions, "session", "sessions"), counted(memories, "memory", "memories")),
    ))
}

fn check_catalogue(bank: &Bank, Archive(store, txn): Archive) -> Verdict {
    let of_notes =
        bank.notes().map(|note| (note.memory.id, cards::of_note(note, bank.placements().get(&note.memory.id))));
    let mut count = 0;
    for (id, cards) in of_notes.chain(bank.sessions().map(|note| (note.session.id, cards::of_session(note)))) {
        for card in &cards {
            ensure!(store.is_filed(txn, id, card)?, "{} is not filed", id.short());
        }
        count += cards.len();
    }
    let embedded = bank.notes().filter(|note| !note.sense.is_blank()).count();
    ensure!(store.catalogue_size(txn)? == (count, embedded), "it lists what is not there");
    Ok((Severity::Ok, counted(count, "card", "cards")))
}
