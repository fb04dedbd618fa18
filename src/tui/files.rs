//! Files that the chat reads: an attachment, and the draft in the user's editor.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::app::Attachment;
use crate::platform;
use crate::text::{common_start, decode};

/// About what the largest contexts hold.
const MOST_ATTACHED_BYTES: u64 = 2_000_000;

pub fn attach(typed: &str) -> Result<Attachment> {
    // A terminal quotes or escapes the name of a file that is dropped on it.
    let words = platform::typed_words(typed);
    let path = expanded(if let [only] = &words[..] { only } else { typed });
    ensure!(path.is_file(), "there is no file {}; check the path", path.display());
    let mut bytes = Vec::new();
    std::fs::File::open(&path)
        .and_then(|file| file.take(MOST_ATTACHED_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MOST_ATTACHED_BYTES,
        "{} is over 2 MB, more than a model reads; attach a part of it",
        path.display()
    );
    let text = decode(&bytes).replace("\r\n", "\n");
    ensure!(
        !text.contains('\0') && !text.starts_with("%PDF"),
        "{} is not a text file; convert it to text first",
        path.display()
    );
    Ok(Attachment { name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), text })
}

/// As far as all the files that start so agree.
pub fn complete(typed: &str) -> String {
    let (folder, start) = typed.split_at(typed.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    let entries = std::fs::read_dir(expanded(folder).join(".")).into_iter().flatten().flatten();
    let names = entries.map(|entry| {
        format!("{}{}", entry.file_name().to_string_lossy(), if entry.path().is_dir() { "/" } else { "" })
    });
    format!("{folder}{}", common_start(names.filter(|name| name.starts_with(start))).as_deref().unwrap_or(start))
}

fn expanded(typed: &str) -> PathBuf {
    typed.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| typed.into())
}

pub fn edit(draft: &str) -> Result<String> {
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|command| !command.trim().is_empty()));
    let command = chosen.unwrap_or_else(|| platform::DEFAULT_EDITOR.to_owned());
    let words = platform::typed_words(&command);
    let path = tempfile::Builder::new().prefix("tierce-draft").suffix(".md").tempfile()?.into_temp_path();
    std::fs::write(&path, draft)?;
    let status = std::process::Command::new(&words[0]).args(&words[1..]).arg(&path).status();
    let status = status.with_context(|| format!("cannot run `{command}`; set EDITOR to your editor"))?;
    ensure!(status.success(), "`{command}` did not finish cleanly, so the draft is as it was");
    Ok(decode(&std::fs::read(&path)?).trim_end().to_owned())
}
