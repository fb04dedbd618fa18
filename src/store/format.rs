//! The format's number, and the way from an older format to this one.

use std::path::Path;

use anyhow::{Result, ensure};
use heed::RwTxn;

use super::environment::DATA_FILE;
use super::trouble::Damaged;
use super::{Occasion, RECORDS, Store};

/// The version of what is on disk and in an export, apart from the crate's version.
pub const FORMAT: u32 = 1 + MIGRATIONS.len() as u32;
/// The first leads from format 1 to 2, and so on.
pub const MIGRATIONS: [Migration; 0] = [];
/// Beside the records, so that a newer format is refused unopened, and records that have vanished are missed.
const MARKER: &str = "format";

type Migration = fn(&Store, &mut RwTxn) -> Result<()>;

pub fn ensure_known(format: u32) -> Result<()> {
    ensure!(
        format <= FORMAT,
        "it has format {format}, and this version of Tierce reads format {FORMAT}; upgrade Tierce"
    );
    Ok(())
}

pub fn marked(folder: &Path) -> Option<u32> {
    std::fs::read_to_string(folder.join(MARKER)).ok()?.trim().parse().ok()
}

pub fn ensure_openable(folder: &Path) -> Result<()> {
    let Some(format) = marked(folder) else { return Ok(()) };
    ensure_known(format)?;
    let length = folder.join(RECORDS).join(DATA_FILE).metadata().map_or(0, |file| file.len());
    ensure!(length > 0, Damaged("its records are missing"));
    Ok(())
}

pub fn mark(folder: &Path) -> std::io::Result<()> {
    if marked(folder) == Some(FORMAT) { Ok(()) } else { std::fs::write(folder.join(MARKER), format!("{FORMAT}\n")) }
}

pub fn unmark(folder: &Path) -> std::io::Result<()> {
    super::remove(&folder.join(MARKER))
}

impl Store {
    /// Gives a new store its format, or backs up an older one and takes it through every migration in one transaction.
    pub(super) fn bring_up_to_date(&self, migrations: &[Migration]) -> Result<()> {
        let (wanted, found) = (1 + migrations.len() as u32, self.meta::<u32>(&*self.read()?, "format")?);
        if found == Some(wanted) {
            return Ok(());
        }
        if found.is_some() {
            self.back_up(Occasion::Migration, usize::MAX)?;
        }
        let mut txn = self.write()?;
        // Read again, since another process may have done the work meanwhile.
        match self.meta::<u32>(&txn, "format")? {
            Some(found) => {
                let mut due = migrations.iter().skip(found.saturating_sub(1) as usize);
                due.try_for_each(|migrate| migrate(self, &mut txn))?
            }
            None => self.set_meta(&mut txn, "embedder", &(crate::domain::EMBEDDER, crate::domain::DIMENSIONS))?,
        }
        self.set_meta(&mut txn, "format", &wanted)?;
        self.commit(txn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_name_and_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let mut txn = store.write().unwrap();
        store.set_meta(&mut txn, "format", &7).unwrap();
        txn.commit().unwrap();
        drop(store);
        let bytes = || std::fs::read(folder.path().join(RECORDS).join(DATA_FILE)).unwrap();
        let before = bytes();
        let error = format!("{:#}", Store::open(folder.path()).err().unwrap());
        assert!(error.contains("format 7") && error.contains("upgrade"), "{error}");
        assert!(bytes() == before);
    }

    #[test]
    fn a_migration_backs_up_first_and_is_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let note: Migration = |store, txn| store.set_meta(txn, "migrated", &true);
        let state = |store: &Store| {
            let txn = store.read().unwrap();
            (store.meta::<u32>(&txn, "format").unwrap(), store.meta::<bool>(&txn, "migrated").unwrap())
        };
        assert!(store.bring_up_to_date(&[note, |_, _| anyhow::bail!("no")]).is_err());
        assert_eq!(state(&store), (Some(1), None));
        store.bring_up_to_date(&[note]).unwrap();
        assert_eq!(state(&store), (Some(2), Some(true)));
        let backup = super::super::backups(folder.path()).pop().unwrap();
        let other = tempfile::tempdir().unwrap();
        Store::restore(other.path(), &backup.path).unwrap();
        assert_eq!(state(&Store::open(other.path()).unwrap()), (Some(1), None));
    }
}
