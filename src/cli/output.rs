//! Results go to standard output, as text or JSON; progress and warnings go to standard error.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::models::hub::{Download, OnDownload};
use crate::text::{harmless, json_line};

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn emit(self, value: &impl Serialize, readable: impl FnOnce() -> String) -> Result<()> {
        let line = if self.json { json_line(value)? } else { harmless(&readable()).into_owned() };
        Ok(writeln!(std::io::stdout(), "{line}")?)
    }

    /// What an empty list says, to a person only.
    pub fn hint(self, empty: bool, text: &str) {
        if empty && !self.json {
            complain("tierce", text);
        }
    }
}

pub fn warn(text: &str) {
    complain("warning", text);
}

pub fn complain(label: &str, text: &str) {
    writeln!(std::io::stderr(), "{label}: {}", harmless(text)).ok();
}

/// Asks only a person at a terminal.
pub fn confirm(question: &str) -> Result<()> {
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        eprint!("{} [y/N] ", harmless(question));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        ensure!(answer.trim().to_lowercase().starts_with('y'), "nothing was changed");
    }
    Ok(())
}

/// Drawn only on a terminal.
pub fn bar(label: &str, total: u64, counts: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {counts}, {{eta}} left"))
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total)
        .with_style(style)
        .with_message(label.to_owned())
        .with_finish(indicatif::ProgressFinish::AndClear)
}

pub fn download_bar() -> OnDownload {
    let shown: Mutex<Option<ProgressBar>> = Mutex::new(None);
    Arc::new(move |Download { repository, done, total }| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        if shown.is_none() && done < total && total > 10_000_000 {
            complain("downloading", &format!("{repository}, {} MB, once", total / 1_000_000));
            *shown = Some(bar("", total, "{decimal_bytes}/{decimal_total_bytes}"));
        }
        shown.iter().for_each(|bar| bar.set_position(done));
        shown.take_if(|_| done >= total);
    })
}
