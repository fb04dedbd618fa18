//! A backup is one LMDB file with all the records. The indexes are left out, since they are worked out again.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use heed::EnvFlags;
use jiff::Timestamp;
use serde::Serialize;

use super::environment::{DATA_FILE, Environment, LIVE_SHARE};
use super::lease::{self, Lease};
use super::tables::{self, Tables};
use super::trouble::{commit_point, is_lack_of_room};
use super::{RECORDS, Store, copy, format, remove, within};
use crate::platform;

pub const FOLDER: &str = "backups";
const STAMP: &str = "%Y-%m-%dT%H%M%S%.3f%z";
/// How many of the stores that a restore has replaced are kept.
const REPLACED_KEPT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Occasion {
    Routine,
    Migration,
    /// The store as it was before a restore, which may be damaged.
    Replaced,
}

#[derive(Clone, Debug, Serialize)]
pub struct Backup {
    pub path: PathBuf,
    pub at: Timestamp,
    pub occasion: Occasion,
}

/// The automatic ones, oldest first.
pub fn backups(folder: &Path) -> Vec<Backup> {
    let read = |path: PathBuf| {
        let (stamp, occasion) = path.file_name()?.to_str()?.strip_suffix(".tierce")?.split_once('_')?;
        Some(Backup { at: Timestamp::strptime(STAMP, stamp).ok()?, occasion: occasion.parse().ok()?, path })
    };
    let entries = std::fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten();
    let mut backups: Vec<Backup> = entries.filter_map(|entry| read(entry.path())).collect();
    backups.sort_by_key(|backup| backup.at);
    backups
}

impl Store {
    /// Others may go on writing meanwhile. An existing file is never replaced.
    pub fn back_up_to(&self, path: &Path) -> Result<()> {
        ensure!(!path.exists(), "{} exists already; give another name", path.display());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "there is no folder {}; create it first", folder.display());
        let write = || {
            let copy = self.copy(&*self.read()?, folder)?;
            commit_point()?;
            copy.persist(path).map_err(|failure| failure.error)?;
            anyhow::Ok(platform::sync_folder(folder)?)
        };
        write().with_context(|| format!("cannot back up to {}", path.display()))
    }

    /// Into the data folder, where only the newest `keep` of its kind stay.
    pub fn back_up(&self, occasion: Occasion, keep: usize) -> Result<PathBuf> {
        keep_one(&self.folder, occasion, keep, |path| self.back_up_to(path))
    }

    /// Puts a backup in the store's place, and says where the store that it replaced is kept.
    pub fn restore(folder: &Path, backup: &Path) -> Result<Option<PathBuf>> {
        ensure!(backup.is_file(), "there is no file {}; `tierce backup --list` shows the backups", backup.display());
        let (records, alone) = (folder.join(RECORDS), within(folder, || Lease::exclusive(folder))?);
        within(folder, || format::marked(folder).map_or(Ok(()), format::ensure_known))?;
        platform::create_private(&records)?;
        let next = read_back(backup, &records).map_err(|error| match is_lack_of_room(&error) {
            true => error,
            false => {
                anyhow!("{} is no whole backup that Tierce can read ({error:#}); nothing was changed", backup.display())
            }
        })?;
        let present = records.join(DATA_FILE);
        // Byte for byte, since it may be damaged.
        let set_aside = |path: &Path| {
            let mut partial = copy::partial_file(&folder.join(FOLDER))?;
            std::io::copy(&mut File::open(&present)?, partial.as_file_mut())?;
            partial.as_file().sync_all()?;
            partial.persist(path).map_err(|failure| failure.error)?;
            Ok(platform::sync_folder(&folder.join(FOLDER))?)
        };
        let replaced = present.exists().then(|| keep_one(folder, Occasion::Replaced, REPLACED_KEPT, set_aside));
        let replaced = replaced.transpose()?;
        copy::swap(&alone, folder, next).map(|()| replaced)
    }
}

fn read_back(backup: &Path, into: &Path) -> Result<tempfile::TempPath> {
    let env = Environment::of_file(backup, Tables::COUNT, backup.metadata()?.len(), EnvFlags::READ_ONLY)?;
    let was_live = backup.to_string_lossy().ends_with(&format!("_{}.tierce", Occasion::Replaced));
    env.ensure_length(if was_live { LIVE_SHARE } else { 1.0 })?;
    let tables = tables::find(&env)?;
    ensure!(tables[0].is_some(), "it holds other data");
    let txn = env.read_txn()?;
    copy::copy(&env, &tables, &txn, into)
}

fn keep_one(
    folder: &Path,
    occasion: Occasion,
    keep: usize,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let shelf = folder.join(FOLDER);
    platform::create_private(&shelf)?;
    let _turn = lease::turn_at(&shelf)?;
    for entry in std::fs::read_dir(&shelf)?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(copy::PARTIAL) {
            remove(&entry.path())?;
        }
    }
    let named_now = || shelf.join(format!("{}_{occasion}.tierce", Timestamp::now().strftime(STAMP)));
    let mut path = named_now();
    // The last one may be less than a millisecond old.
    while path.exists() {
        path = named_now();
    }
    write(&path)?;
    let alike = backups(folder).into_iter().rev().filter(|backup| backup.occasion == occasion && backup.path != path);
    alike.skip(keep.saturating_sub(1)).try_for_each(|old| remove(&old.path))?;
    Ok(path)
}
