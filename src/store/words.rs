//! The archive's word index, in tantivy. It holds the messages numbered below its count of documents.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use tantivy::collector::{DocSetCollector, TopDocs};
use tantivy::directory::MmapDirectory;
use tantivy::query::{BooleanQuery, Query, TermQuery};
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{DocAddress, Index, IndexReader, IndexWriter, ReloadPolicy, Searcher, TantivyError, Term, doc};

use super::Seq;
use super::trouble::commit_point;
use crate::domain::Message;
use crate::platform;
use crate::text::words::{self, Terms};

const SEQ: Field = Field::from_field_id(0);
const TERMS: Field = Field::from_field_id(1);
const WRITER_BYTES: usize = 20_000_000;

/// The indexes whose checksums this process has seen to be right. tantivy can panic on a damaged segment.
static VERIFIED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

#[derive(Debug, thiserror::Error)]
#[error("another Tierce process is holding the word index; try again when it has finished")]
pub struct Busy;

pub struct WordIndex {
    folder: PathBuf,
    opened: Mutex<Option<(Index, IndexReader)>>,
}

impl WordIndex {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: Mutex::new(None) }
    }

    /// As this process last saw it.
    pub fn count(&self) -> Result<Seq> {
        Ok(self.open()?.1.searcher().num_docs() as Seq)
    }

    pub fn catch_up<M>(&self, total: Seq, messages_from: impl Fn(Seq) -> Result<M>) -> Result<()>
    where
        M: Iterator<Item = Result<(Seq, Message)>>,
    {
        let (index, reader) = self.open()?;
        if self.count()? >= total || reader.reload().is_ok() && self.count()? >= total {
            return Ok(());
        }
        let mut writer = writer(&index)?;
        // Counted again under the writer's lock: another process may have done the work meanwhile.
        reader.reload()?;
        for row in messages_from(self.count()?)? {
            let (seq, message) = row?;
            writer.add_document(doc!(SEQ => u64::from(seq), TERMS => words::terms(&message.text).join(" ")))?;
        }
        commit_point()?;
        writer.commit()?;
        writer.wait_merging_threads()?;
        Ok(reader.reload()?)
    }

    /// Term queries are built directly, since the query parser rejects much of what people type.
    pub fn search(&self, terms: &[&str], limit: usize) -> Result<Vec<(Seq, f32)>> {
        let query =
            BooleanQuery::new_multiterms_query(terms.iter().map(|term| Term::from_field_text(TERMS, term)).collect());
        let searcher = self.open()?.1.searcher();
        let (hits, seq) = (searcher.search(&query, &TopDocs::with_limit(limit).order_by_score())?, seqs(&searcher)?);
        Ok(hits.into_iter().filter_map(|(score, at)| Some((seq(at)?, score))).collect())
    }

    /// The count, and the messages that have every one of the terms.
    pub fn holding(&self, terms: &Terms) -> Result<(Seq, BTreeSet<Seq>)> {
        let has = |term: &String| -> Box<dyn Query> {
            Box::new(TermQuery::new(Term::from_field_text(TERMS, term), IndexRecordOption::Basic))
        };
        let searcher = self.open()?.1.searcher();
        let hits = searcher.search(&BooleanQuery::intersection(terms.iter().map(has).collect()), &DocSetCollector)?;
        Ok((searcher.num_docs() as Seq, hits.into_iter().filter_map(seqs(&searcher)?).collect()))
    }

    pub fn verify(&self) -> Result<Seq> {
        let (index, reader) = self.open()?;
        reader.reload()?;
        ensure_intact(&index)?;
        self.count()
    }

    pub fn clear(&self) -> Result<()> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner).take();
        let _turn = self.take_turn()?;
        Ok(super::remove(&self.folder)?)
    }

    /// Two processes that both found no index would each write an empty one.
    fn take_turn(&self) -> Result<File> {
        platform::create_private(self.folder.parent().unwrap_or(&self.folder))?;
        Ok(super::lease::turn_at(&self.folder)?)
    }

    fn open(&self) -> Result<(Index, IndexReader)> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*opened {
            return Ok(opened.clone());
        }
        let mut schema = Schema::builder();
        schema.add_u64_field("seq", FAST);
        let indexing =
            TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        let _turn = self.take_turn()?;
        platform::create_private(&self.folder)?;
        let index = Index::open_or_create(MmapDirectory::open(&self.folder)?, schema.build())?;
        let mut verified = VERIFIED.lock().unwrap_or_else(PoisonError::into_inner);
        if !verified.contains(&self.folder) {
            ensure_intact(&index)?;
            verified.insert(self.folder.clone());
        }
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(opened.insert((index, reader)).clone())
    }
}

/// Tried twice, since another process may merge a segment away while it is being read.
fn ensure_intact(index: &Index) -> Result<()> {
    let damaged = index.validate_checksum().or_else(|_| index.validate_checksum())?;
    ensure!(damaged.is_empty(), "a checksum is wrong");
    Ok(())
}

fn seqs(searcher: &Searcher) -> Result<impl Fn(DocAddress) -> Option<Seq> + use<>> {
    let columns = searcher.segment_readers().iter().map(|segment| segment.fast_fields().u64("seq"));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    Ok(move |at: DocAddress| Some(columns[at.segment_ord as usize].first(at.doc_id)? as Seq))
}

/// One writer serves all processes, so it is taken for each write and waited for when busy.
fn writer(index: &Index) -> Result<IndexWriter> {
    for _ in 0..2400 {
        match index.writer_with_num_threads(1, WRITER_BYTES) {
            Err(TantivyError::LockFailure(..)) => std::thread::sleep(Duration::from_millis(25)),
            writer => return Ok(writer?),
        }
    }
    Err(Busy.into())
}
