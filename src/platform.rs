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

pub fn is_device_error(error: &io::Error) -> bool {
    const EIO: i32 = 5;
    cfg!(unix) && error.raw_os_error() == Some(EIO)
}

pub const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// The words of a command or path as typed. On Windows a backslash parts folders, and escapes nothing.
pub fn typed_words(typed: &str) -> Vec<String> {
    let escaped = if cfg!(windows) { typed.replace('\\', r"\\") } else { typed.to_owned() };
    let words = shlex::split(&escaped).filter(|words| !words.is_empty() && !Path::new(typed).exists());
    words.unwrap_or_else(|| vec![typed.to_owned()])
}

/// Settings for the whole process, which the command makes and the library must not.
#[cfg(unix)]
pub fn prepare_process() {
    /// LMDB trusts its file, so a damaged page can end in a signal where an error is due.
    extern "C" fn report_fault(_: libc::c_int) {
        const MESSAGE: &str = "error: Tierce met a fault, and stopped without changing the store. Unless memory ran \
            out, the store or an index is most likely damaged: `tierce doctor --repair` rebuilds the indexes, and \
            `tierce restore` goes back to a backup\n";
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
