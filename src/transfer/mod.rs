//! Import and export, both as JSON Lines.

mod session_file;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;
use serde_json::Value;

use crate::memory::{Memories, Record, Stored};
use crate::store::FORMAT;
use crate::text::decode;

/// Records in one transaction. It bounds the memory that an import needs.
const BATCH: usize = 500;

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
}

#[derive(Serialize)]
struct Line {
    /// The format's version, on every line so that any part of an export can be imported.
    tierce: u32,
    #[serde(flatten)]
    record: Record,
}

pub fn export(memories: &mut Memories, mut out: impl Write) -> Result<()> {
    memories.export(|record| Ok(writeln!(out, "{}", serde_json::to_string(&Line { tierce: FORMAT, record })?)?))?;
    Ok(out.flush()?)
}

/// Archives a session file or restores an export. A bad line is reported to `warn` with its place, and skipped.
pub fn import(memories: &mut Memories, path: &Path, summary: &mut Summary, warn: impl Fn(String)) -> Result<()> {
    let file = std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).bom_override(true).build(file);
    let (mut batch, mut restored) = (Vec::new(), false);
    for (line, number) in BufReader::new(decoded).split(b'\n').zip(1..) {
        let line = line.with_context(|| format!("cannot read {}", path.display()))?;
        // A lone carriage return ends a line too; inside JSON strings it is always escaped.
        for line in decode(&line).split('\r').map(str::trim).filter(|line| !line.is_empty()) {
            match parse(line, &mut summary.secrets) {
                Ok(record) => {
                    summary.read += 1;
                    restored |= matches!(record, Record::Memory { .. });
                    batch.push(record);
                }
                Err(cause) => {
                    summary.skipped += 1;
                    warn(format!(
                        "{}, line {number}: {cause:#}. Skipped; mend it and import again, which adds only what is new",
                        path.display()
                    ));
                }
            }
        }
        if batch.len() >= BATCH {
            memories.store_records(std::mem::take(&mut batch), &mut summary.stored)?;
        }
    }
    memories.store_records(batch, &mut summary.stored)?;
    if restored { memories.settle() } else { Ok(()) }
}

fn parse(line: &str, secrets: &mut usize) -> Result<Record> {
    let value: Value = serde_json::from_str(line).map_err(|error| {
        let cause = if error.is_eof() {
            "it ends too soon".to_owned()
        } else {
            format!("it breaks at column {}", error.column())
        };
        anyhow!("not one whole JSON object ({cause}); the file needs one session a line")
    })?;
    let Some(format) = value.get("tierce") else { return session_file::parse(&value, secrets) };
    ensure!(
        format.as_u64().is_some_and(|format| format <= FORMAT.into()),
        "it has export format {format}, and this Tierce reads format {FORMAT}; upgrade Tierce"
    );
    serde_json::from_value(value).context("a damaged export record")
}
