//! Backups, and emptying the bin of what has lain there long enough.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::note::Note;
use super::{Memories, Purge};
use crate::store::{self, Backup, Occasion, Store};

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How long a forgotten memory can be restored, by the real clock.
pub const BIN_DAYS: i32 = 30;

impl Memories {
    /// To a file or, with none, among the automatic backups.
    pub fn back_up(&mut self, file: Option<PathBuf>) -> Result<PathBuf> {
        let store = self.store()?;
        match file {
            Some(file) => store.back_up_to(&file).map(|()| file),
            None => store.back_up(Occasion::Routine, self.settings.backup.keep.max(1)),
        }
    }

    /// The automatic ones, oldest first.
    pub fn backups(&self) -> Vec<Backup> {
        store::backups(&self.folder)
    }

    pub fn latest_backup(&self) -> Result<Backup> {
        let routine = self.backups().into_iter().rfind(|backup| backup.occasion == Occasion::Routine);
        routine.context("there is no automatic backup yet; name a file that `tierce backup` wrote, or import an export")
    }

    /// Says where the store that it replaced is kept.
    pub fn restore(&mut self, file: &Path) -> Result<Option<PathBuf>> {
        self.release();
        Store::restore(&self.folder, file)
    }

    /// At most once a day, purges what has expired in the bin and starts a backup if one is due.
    pub fn tidy(&mut self, now: Timestamp) -> Result<()> {
        if self.background.is_some() || self.tidied.is_some_and(|last| now.duration_since(last) < DAY) {
            return Ok(());
        }
        self.tidied = Some(now);
        let before = now - DAY * BIN_DAYS;
        let (bank, messages) = self.snapshot(Some(&[]))?;
        let has_expired = |note: &Note| note.memory.forgotten.as_ref().is_some_and(|forgotten| forgotten.at < before);
        // A purge deletes every automatic backup, and these may be the only copy of what they hold.
        let is_a_way_back =
            |backup: &Backup| backup.occasion != Occasion::Routine && now.duration_since(backup.at) < DAY * BIN_DAYS;
        if bank.notes().any(has_expired) && !self.backups().iter().any(is_a_way_back) {
            self.purge(&Purge::Expired { before })?;
        }
        let (keep, apart) = (self.settings.backup.keep, 24 * i64::from(self.settings.backup.every_days));
        let is_due = self.latest_backup().map_or(true, |latest| now.duration_since(latest.at).as_hours() >= apart);
        if is_due && keep > 0 && messages + bank.notes().count() > 0 {
            let store = self.store()?;
            self.background = Some(std::thread::spawn(move || store.back_up(Occasion::Routine, keep).map(drop)));
        }
        Ok(())
    }
}
