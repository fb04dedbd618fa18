//! What can go wrong with a disk or a store, in words that say what to do.

use std::io::ErrorKind;

use heed::MdbError;
use tantivy::TantivyError;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(pub &'static str);

const DAMAGED: &str =
    "the store is damaged, and was left as it is. `tierce restore` goes back to the latest automatic backup";
const FULL: &str = "the disk is full, or a quota is used up. Nothing stored before is lost; make room and try again";
const READ_ONLY: &str = "the data folder cannot be written to; make it writable, or give another with --data-dir";

/// Marks an error as having come from the data folder.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the store in {0}")]
pub struct InFolder(pub String);

/// Adds the remedy to an error that came from the store.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    let from_lmdb = error.downcast_ref::<heed::Error>();
    let remedy = match (from_lmdb, io_kind(&error)) {
        _ if is_lack_of_room(&error) => FULL,
        // LMDB gives this for a write that the disk took only in part.
        (Some(heed::Error::Io(cause)), _) if crate::platform::is_device_error(cause) => {
            "the disk is full or failing. Nothing stored before is lost; make room and try again"
        }
        (_, Some(ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied))
            if from_lmdb.is_some() || error.is::<InFolder>() =>
        {
            READ_ONLY
        }
        (Some(heed::Error::Mdb(MdbError::MapFull | MdbError::MapResized | MdbError::ReadersFull)), _) => {
            "the store was too busy; try again"
        }
        (Some(heed::Error::Mdb(_) | heed::Error::Decoding(_)), _) => DAMAGED,
        _ if error.is::<Damaged>() => DAMAGED,
        _ => return error,
    };
    error.context(remedy)
}

/// Rebuilding an index would not help.
pub fn is_lack_of_room(error: &anyhow::Error) -> bool {
    let is_full = |kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge);
    // Most of tantivy's errors give their cause only in words.
    io_kind(error).is_some_and(is_full) || format!("{error:#}").contains("StorageFull")
}

fn io_kind(error: &anyhow::Error) -> Option<ErrorKind> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(heed::Error::Io(cause)), _) => Some(cause.kind()),
        (_, Some(TantivyError::IoError(cause))) => Some(cause.kind()),
        _ => error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind),
    }
}

/// Stands before every step that makes something permanent. Tests make each one fail in turn.
pub fn commit_point() -> std::io::Result<()> {
    #[cfg(test)]
    if FAIL_AFTER.replace(FAIL_AFTER.get().and_then(|left| left.checked_sub(1))) == Some(0) {
        return Err(ErrorKind::StorageFull.into());
    }
    Ok(())
}

#[cfg(test)]
thread_local! {
    /// How many commit points this thread passes before one fails.
    pub static FAIL_AFTER: std::cell::Cell<Option<usize>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_recognised_whichever_library_met_it() {
        let full = || std::io::Error::from(ErrorKind::StorageFull);
        for error in [anyhow::Error::from(full()), heed::Error::Io(full()).into(), TantivyError::from(full()).into()] {
            assert_eq!(explain(error).to_string(), FULL);
        }
    }
}
