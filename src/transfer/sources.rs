//! Turns a path into streams of text: a file, each file of a folder, or each member of a zip, however nested.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::limit::Limited;
use crate::text::pattern;

/// Enough of a file's start to tell its encoding and format.
const SNIFFED: u64 = 1 << 20;
/// A download from ChatGPT's privacy portal is two deep.
const MOST_NESTING: usize = 4;
/// Chat exports shrink about tenfold; a zip that grows this many times over is an attack.
const MOST_EXPANSION: u64 = 500;

pub struct Source<'a> {
    /// For messages to the user.
    pub name: String,
    /// When the file was last changed, which stands in for the dates that some formats lack.
    pub modified: ZonedDateTime,
    /// The user named this very file, so whatever it holds is meant.
    pub is_named: bool,
    pub start: String,
    /// All of it, in UTF-8 if its start was.
    pub text: &'a mut dyn BufRead,
}

pub struct Walker<'a> {
    pub visit: &'a mut dyn FnMut(Source) -> Result<()>,
    /// Told of the bytes on disk as they are read.
    pub on_read: &'a dyn Fn(u64),
}

/// What `on_read` will add up to, near enough.
pub fn size(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => {
            entries.flatten().filter(|entry| !entry.path().is_symlink()).map(|entry| size(&entry.path())).sum()
        }
        Err(_) => path.metadata().map_or(0, |metadata| metadata.len()),
    }
}

impl Walker<'_> {
    pub fn walk(&mut self, path: &Path, is_named: bool) -> Result<()> {
        let (name, unreadable) =
            (path.display().to_string(), || format!("cannot read {}; check the path", path.display()));
        if path.is_dir() {
            let entries = std::fs::read_dir(path).with_context(unreadable)?.map(|entry| Ok(entry?.path()));
            let mut paths = entries.collect::<io::Result<Vec<_>>>().with_context(unreadable)?;
            paths.retain(
                |path| if path.is_dir() { !path.is_symlink() } else { may_hold_chats(&path.to_string_lossy()) },
            );
            paths.sort();
            return paths.iter().try_for_each(|path| self.walk(path, false));
        }
        let file = File::open(path).with_context(unreadable)?;
        let modified = file
            .metadata()?
            .modified()
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok())
            .unwrap_or_else(Timestamp::now);
        let modified = modified.min(Timestamp::now()).to_zoned_datetime(TimeZone::system());
        let mut file = BufReader::new(Counted { inner: file, on_read: self.on_read });
        if file.fill_buf().with_context(unreadable)?.starts_with(b"PK")
            && file.fill_buf()?.get(2).is_some_and(|&byte| byte < 8)
        {
            return self.unzip(file, &name, &modified, 1, &Cell::new(allowance(size(path))));
        }
        self.text(&mut file, name, modified, is_named)
    }

    fn unzip(
        &mut self,
        file: impl Read + Seek,
        name: &str,
        modified: &ZonedDateTime,
        depth: usize,
        left: &Cell<u64>,
    ) -> Result<()> {
        ensure!(depth <= MOST_NESTING, "{name} is zips within zips more than {MOST_NESTING} deep; unpack it first");
        let damaged = || format!("{name} is not a whole zip; download it again");
        let mut archive = zip::ZipArchive::new(file).with_context(damaged)?;
        let mut members: Vec<String> =
            archive.file_names().filter(|member| may_hold_chats(member)).map(str::to_owned).collect();
        members.sort();
        for member in members {
            let (place, packed) = (format!("{name}: {member}"), archive.by_name(&member).with_context(damaged)?);
            let stamp = |time: zip::DateTime| {
                crate::text::times::parse(&time.to_string()).ok().filter(|time| time.year() > 1980)
            };
            let (size, modified) = (
                packed.size(),
                &packed.last_modified().and_then(stamp).unwrap_or_else(|| modified.clone()).min(modified.clone()),
            );
            ensure!(
                size <= allowance(packed.compressed_size()),
                "{place} grows more than {MOST_EXPANSION} times when unpacked, which no real export does"
            );
            // Each of many members, or of several layers, may be within bounds while the whole is not.
            let refusal = "the zip as a whole grows more than 500 times when unpacked, which no real export does";
            let mut packed = Limited { inner: packed.take(size), left, refusal };
            if member.to_lowercase().ends_with(".zip") {
                // Reading a zip needs seeking. The copy has no name, and is gone when it is closed.
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut packed, &mut copy)
                    .with_context(|| format!("cannot unpack {place}; check the room in the temporary folder"))?;
                self.unzip(copy, &place, modified, depth + 1, left)?;
            } else {
                self.text(&mut packed, place, modified.clone(), false)?;
            }
        }
        Ok(())
    }

    fn text(&mut self, bytes: &mut dyn Read, name: String, modified: ZonedDateTime, is_named: bool) -> Result<()> {
        let mut head = Vec::new();
        (&mut *bytes).take(SNIFFED).read_to_end(&mut head).with_context(|| format!("cannot read {name}"))?;
        let encoding = crate::text::encoding_of(&head);
        let start = encoding.decode(&head).0.into_owned();
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(Some(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .bom_override(true);
        let text = &mut BufReader::with_capacity(1 << 16, decoder.build(Cursor::new(head).chain(bytes)));
        (self.visit)(Source { name, modified, is_named, start, text })
    }
}

fn allowance(packed: u64) -> u64 {
    packed.saturating_mul(MOST_EXPANSION).max(10 << 20)
}

/// Exports come with pictures, sound, a web page and the files that were attached, none of which is history.
fn may_hold_chats(name: &str) -> bool {
    pattern!(r"(?i)\.(?:jsonl?|ndjson|ya?ml|zip)$").is_match(name)
        && !pattern!(r"(?:^|[/\\])(?:__MACOSX|\._|file[-_]|shared_conversations|message_feedback)").is_match(name)
}

struct Counted<'a> {
    inner: File,
    on_read: &'a dyn Fn(u64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| (self.on_read)(count as u64))
    }
}

impl Seek for Counted<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
