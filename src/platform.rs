//! What differs between operating systems, apart from the terminal's signals, which `tui::terminal` owns.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

/// Run before a fault is reported, to give the terminal back.
pub static BEFORE_FAULT: OnceLock<fn()> = OnceLock::new();

/// On Windows a folder inherits the access rules of the user's profile.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Makes a renaming in the folder outlast a power cut. Windows cannot open a folder for that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { std::fs::File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Settings for the whole process, which the command makes and the library must not.
#[cfg(unix)]
pub fn prepare_process() {
    /// LMDB trusts its file, so a damaged page can end in a signal where an error is due.
    extern "C" fn report_fault(_: libc::c_int) {
        const MESSAGE: &str = "error: Tierce met a fault, most likely in a damaged store or index, and stopped without \
            changing it. `tierce doctor --repair` rebuilds the indexes, and `tierce restore` goes back to a backup\n";
        BEFORE_FAULT.get().inspect(|restore| restore());
        // SAFETY: both calls are allowed in a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1)
        }
    }
    // SAFETY: no other thread runs yet, and the handler never returns to the faulting code.
    unsafe {
        // tantivy creates its files with the default mode.
        libc::umask(0o077);
        // A quota is then an error to report, like a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        for signal in [libc::SIGBUS, libc::SIGSEGV, libc::SIGABRT] {
            libc::signal(signal, report_fault as *const () as libc::sighandler_t);
        }
    }
}

#[cfg(not(unix))]
pub fn prepare_process() {}
