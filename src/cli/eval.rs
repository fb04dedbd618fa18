//! `tierce eval`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::args::EvalArgs;
use super::output::{Output, bar};
use crate::assistant::Assistant;
use crate::eval::{self, ABLATIONS, Case, Comparison, Judge, Lab, Report, Variant};
use crate::settings::Settings;
use crate::text::{decode, shorten};

pub async fn run(host: &Assistant, args: EvalArgs, config: &Path, set: &[String], output: Output) -> Result<()> {
    if let [before, after] = &args.compare[..] {
        let (before, after) = (saved(before)?, saved(after)?);
        let are_lone = before.len() == 1 && after.len() == 1;
        let partner = |own: &Report| after.iter().find(|other| are_lone || other.set == own.set);
        let pairs: Vec<_> = before.iter().filter_map(|own| Some((own, partner(own)?))).collect();
        ensure!(!pairs.is_empty(), "the two runs have no set in common; compare runs of the same cases");
        return pairs.into_iter().try_for_each(|(before, after)| compare(before, after, output));
    }
    let variant = |name: String, more: &[String]| Variant { name, settings: [set, more].concat() };
    let mut variants = vec![variant("as set".to_owned(), &[])];
    variants.extend((!args.versus.is_empty()).then(|| variant(args.versus.join(" "), &args.versus)));
    variants.extend(
        ABLATIONS.iter().filter(|_| args.ablate).map(|(name, off)| variant(format!("no {name}"), &[(*off).to_owned()])),
    );
    variants.iter().try_for_each(|variant| Settings::load(config, &variant.settings).map(drop))?;
    let judge = args.answers.then(|| Judge::new(&host.settings, args.judge.clone())).transpose()?;
    let sets: Vec<Vec<Case>> = args.paths.iter().map(|path| eval::load(path, &args.only)).collect::<Result<_>>()?;
    let cases: usize = sets.iter().map(Vec::len).sum();
    ensure!(cases > 0, "no case has `{}` in its id", args.only);
    host.reader().await?;
    let progress = bar("evaluating", (cases * variants.len()) as u64, "{pos}/{len} runs");
    progress.tick();
    let lab = Lab { host, config, variants, retention: args.retention, judge, progress: &|| progress.inc(1) };
    for (path, cases) in args.paths.iter().zip(&sets).filter(|(_, cases)| !cases.is_empty()) {
        let reports = lab.run(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(), cases).await?;
        progress.suspend(|| show(&reports, &args, output))?;
    }
    Ok(())
}

fn show(reports: &[Report], args: &EvalArgs, output: Output) -> Result<()> {
    if output.json {
        reports.iter().try_for_each(|report| output.emit(report, String::new))?;
    } else {
        let failed = reports[0].outcomes.iter().filter(|outcome| args.failures && !outcome.faults.is_empty());
        let failures: String = failed
            .map(|outcome| {
                format!("{} {:?}: {}\n", outcome.case, outcome.check, shorten(&outcome.faults.join("; "), 300))
            })
            .collect();
        output.emit(&(), || failures + &table(reports))?;
    }
    if args.versus.is_empty() { Ok(()) } else { compare(&reports[0], &reports[1], output) }
}

/// A row for each figure, and a numbered column for each variant.
fn table(reports: &[Report]) -> String {
    let names: BTreeSet<&String> = reports.iter().flat_map(|report| report.figures.keys()).collect();
    let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
    let mut text = reports[0].set.clone();
    if reports.len() > 1 {
        text.extend(reports.iter().zip(1..).map(|(report, number)| format!("\n  ({number}) {}", report.variant)));
        text += &format!("\n  {:width$}", "");
        text.extend((1..=reports.len()).map(|number| format!("{:>8}", format!("({number})"))));
    }
    for name in names {
        text += &format!("\n  {name:width$}");
        let figures = reports.iter().map(|report| report.figures.get(name));
        text.extend(figures.map(|figure| figure.map_or(" ".repeat(8), |figure| format!("{figure:8.1}"))));
    }
    text
}

fn compare(before: &Report, after: &Report, output: Output) -> Result<()> {
    let comparison = eval::compare(before, after)?;
    output.emit(&comparison, || {
        let Comparison { set, variants: [before, after], differences, changed } = &comparison;
        let width = differences.keys().map(String::len).max().unwrap_or(0);
        let mut text = format!("{set}: from {before} to {after}, with the 95% interval of the change");
        text.extend(differences.iter().map(|(name, difference)| {
            let (before, after, [low, high]) = (difference.before, difference.after, difference.interval);
            format!("\n  {name:width$}{before:8.1} →{after:8.1}{:+8.1}  [{low:+.1}, {high:+.1}]", after - before)
        }));
        let state =
            |faults: &[String]| if faults.is_empty() { "right".to_owned() } else { shorten(&faults.join("; "), 100) };
        text += &format!("\nChanged: {}", changed.len());
        text.extend(changed.iter().map(|[before, after]| {
            format!("\n  {} {:?}: {} → {}", before.case, before.check, state(&before.faults), state(&after.faults))
        }));
        text
    })
}

/// The first variant of each set in a file that `--json` wrote.
fn saved(path: &Path) -> Result<Vec<Report>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}; check the path", path.display()))?;
    let mut reports: Vec<Report> = decode(&bytes).lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    ensure!(!reports.is_empty(), "{} holds no run; save one with `tierce eval --json`", path.display());
    reports.dedup_by(|a, b| a.set == b.set);
    reports.iter_mut().for_each(|report| report.variant = path.display().to_string());
    Ok(reports)
}
