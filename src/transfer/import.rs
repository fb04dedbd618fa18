//! Archives whatever the files hold, in batches. Learning comes afterwards, so an interrupted import loses nothing.

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::io::{BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::formats::{self, Found, Reader};
use super::json;
use super::limit::Limited;
use super::sources::{self, Source, Walker};
use crate::memory::{Memories, Record, Stored};
use crate::text::pattern;

/// What goes into one transaction. They bound the memory that an import needs.
const BATCH_RECORDS: usize = 2000;
const BATCH_BYTES: usize = 16 << 20;
/// A conversation is read whole. The longest that people have run to a few tens of megabytes.
const MOST_RECORD_BYTES: u64 = 256_000_000;
const MOST_WARNINGS: usize = 20;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub stored: Stored,
    /// Records that could be read, whether new or known.
    pub read: usize,
    /// Records that could not.
    pub skipped: usize,
    /// Keys, passwords and card numbers that were masked.
    pub secrets: usize,
    pub formats: BTreeSet<&'static str>,
}

pub struct Import<'a> {
    pub dry_run: bool,
    /// Told of each record that is skipped, with its place.
    pub warn: &'a dyn Fn(&str),
    /// Told of the bytes read since the last call, and of how many there are in all.
    pub progress: &'a dyn Fn(u64, u64),
}

struct Run<'a> {
    import: &'a Import<'a>,
    memories: &'a mut Memories,
    summary: Summary,
    batch: Vec<Record>,
    bytes: usize,
    /// For the file being read.
    warnings: usize,
}

impl Import<'_> {
    pub fn run(&self, memories: &mut Memories, paths: &[PathBuf]) -> Result<Summary> {
        for path in paths {
            path.metadata().with_context(|| format!("cannot read {}; check the path", path.display()))?;
        }
        let own: HashSet<_> = memories.ids()?.into_iter().collect();
        let total = paths.iter().map(|path| sources::size(path)).sum();
        let mut run =
            Run { import: self, memories, summary: Summary::default(), batch: Vec::new(), bytes: 0, warnings: 0 };
        let mut walker =
            Walker { visit: &mut |source| run.read(source), on_read: &|bytes| (self.progress)(bytes, total) };
        // What was read before a file failed is kept.
        let walked = paths.iter().try_for_each(|path| walker.walk(path, true));
        run.flush()?;
        if run.summary.formats.contains(formats::EXPORT) && !self.dry_run {
            run.memories.reconcile(&own)?;
        }
        walked.map(|()| run.summary)
    }
}

impl Run<'_> {
    fn read(&mut self, source: Source) -> Result<()> {
        let Source { name, modified, is_named, start, text } = source;
        let mut reader = Reader::new(modified);
        let (left, refusal) = (Cell::new(MOST_RECORD_BYTES), "one record is over 256 MB; split it into several");
        let text = &mut BufReader::with_capacity(1 << 16, Limited { inner: text, left: &left, refusal });
        self.warnings = 0;
        let is_json =
            pattern!(r#"\A\s*(?:\{|\[\s*[\[\]{"])|(?m)^\s*\{\s*""#).is_match(&start) && !formats::is_aichat(&start);
        if !is_json {
            let mut bytes = Vec::new();
            if is_named || formats::is_aichat(&start) {
                text.read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
            }
            return self.take(&name, reader.text(&name, &crate::text::decode(&bytes)));
        }
        let mut on_record = |place: String, record: Result<serde_json::Value>| {
            left.set(MOST_RECORD_BYTES);
            match record.and_then(|record| reader.record(record)) {
                // Exports come with other files, such as the account's details.
                Err(error) if !is_named && error.is::<formats::Unknown>() => Ok(()),
                found => self.take(&format!("{name}, {place}"), found),
            }
        };
        json::read(&start, text, &mut on_record).map_err(|error| anyhow!("while reading {name}: {error:#}"))?;
        self.take(&name, reader.finish())
    }

    fn take(&mut self, place: &str, found: Result<Vec<Found>>) -> Result<()> {
        let found = found.and_then(ensure_fits).unwrap_or_else(|cause| {
            self.summary.skipped += 1;
            self.warnings += 1;
            match self.warnings {
                ..=MOST_WARNINGS => (self.import.warn)(&format!(
                    "{place}: {cause:#}. Skipped; mend it and import again, which adds only what is new"
                )),
                _ if self.warnings == MOST_WARNINGS + 1 => {
                    (self.import.warn)("further bad records of this file are only counted")
                }
                _ => {}
            }
            Vec::new()
        });
        for Found { format, record, secrets } in found {
            if let Record::Session { messages, .. } = &record {
                self.bytes += messages.iter().map(|message| message.text.len() + 200).sum::<usize>();
            }
            self.summary.formats.insert(format);
            self.summary.read += 1;
            self.summary.secrets += secrets;
            self.batch.push(record);
        }
        if self.batch.len() >= BATCH_RECORDS || self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        self.memories.store_records(std::mem::take(&mut self.batch), &mut self.summary.stored, self.import.dry_run)
    }
}

fn ensure_fits(found: Vec<Found>) -> Result<Vec<Found>> {
    for Found { record, .. } in &found {
        if let Record::Session { messages, .. } = record {
            messages.iter().try_for_each(|message| message.ensure_fits())?;
        }
    }
    Ok(found)
}
