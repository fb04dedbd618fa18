//! The archive's word index, in tantivy. Its commit payload is the number of messages that it holds.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tantivy::collector::TopDocs;
use tantivy::directory::MmapDirectory;
use tantivy::query::BooleanQuery;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, IndexReader, IndexWriter, ReloadPolicy, TantivyError, Term, doc};

use super::Seq;
use crate::domain::Message;
use crate::text::words;

const SEQ: Field = Field::from_field_id(0);
const TERMS: Field = Field::from_field_id(1);
const WRITER_BYTES: usize = 20_000_000;
const REMEDY: &str = "the word index is damaged; `tierce doctor --repair` rebuilds it";

pub struct WordIndex {
    folder: PathBuf,
    opened: OnceLock<(Index, IndexReader)>,
}

impl WordIndex {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: OnceLock::new() }
    }

    pub fn catch_up<M>(&self, total: Seq, messages_from: impl Fn(Seq) -> Result<M>) -> Result<()>
    where
        M: Iterator<Item = Result<(Seq, Message)>>,
    {
        let reader = &self.open()?.1;
        if reader.searcher().num_docs() >= u64::from(total) {
            return Ok(());
        }
        let mut writer = self.writer()?;
        // Counted again under the writer's lock: another process may have done the work meanwhile.
        let mut count = self.count()?;
        for row in messages_from(count)? {
            let (seq, message) = row?;
            writer.add_document(doc!(SEQ => u64::from(seq), TERMS => words::terms(&message.text).join(" ")))?;
            count = seq + 1;
        }
        let mut commit = writer.prepare_commit()?;
        commit.set_payload(&count.to_string());
        commit.commit()?;
        writer.wait_merging_threads()?;
        reader.reload().context(REMEDY)
    }

    /// Term queries are built directly, since the query parser rejects much of what people type.
    pub fn search(&self, terms: &[&str], limit: usize) -> Result<Vec<(Seq, f32)>> {
        let query =
            BooleanQuery::new_multiterms_query(terms.iter().map(|term| Term::from_field_text(TERMS, term)).collect());
        let searcher = self.open()?.1.searcher();
        let hits = searcher.search(&query, &TopDocs::with_limit(limit).order_by_score())?;
        let columns = searcher
            .segment_readers()
            .iter()
            .map(|segment| segment.fast_fields().u64("seq"))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(hits
            .into_iter()
            .filter_map(|(score, at)| Some((columns[at.segment_ord as usize].first(at.doc_id)? as Seq, score)))
            .collect())
    }

    pub fn verify(&self) -> Result<Seq> {
        let ((index, reader), count) = (self.open()?, self.count()?);
        reader.reload().context(REMEDY)?;
        ensure!(
            index.validate_checksum().context(REMEDY)?.is_empty() && reader.searcher().num_docs() >= u64::from(count),
            REMEDY
        );
        Ok(count)
    }

    fn count(&self) -> Result<Seq> {
        self.open()?.0.load_metas().context(REMEDY)?.payload.map_or(Ok(0), |payload| payload.parse().context(REMEDY))
    }

    /// One writer serves all processes, so it is taken for each write and waited for when busy.
    fn writer(&self) -> Result<IndexWriter> {
        for _ in 0..1200 {
            match self.open()?.0.writer_with_num_threads(1, WRITER_BYTES) {
                Err(TantivyError::LockFailure(..)) => std::thread::sleep(Duration::from_millis(25)),
                writer => return Ok(writer?),
            }
        }
        anyhow::bail!("another Tierce process is holding the word index; try again when it has finished")
    }

    fn open(&self) -> Result<&(Index, IndexReader)> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        super::create_private(&self.folder)?;
        let mut schema = Schema::builder();
        schema.add_u64_field("seq", FAST);
        let indexing =
            TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        // Two processes that both found no index would each write an empty one.
        let creating = std::fs::File::create(self.folder.with_extension("lock"))?;
        creating.lock()?;
        let index = Index::open_or_create(MmapDirectory::open(&self.folder)?, schema.build()).context(REMEDY)?;
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into().context(REMEDY)?;
        Ok(self.opened.get_or_init(|| (index, reader)))
    }
}
