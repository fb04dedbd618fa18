//! How two runs of the same checks differ, and how sure that is.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Result, ensure};
use rand::prelude::*;
use serde::Serialize;

use super::report::{Outcome, Report, figures};

const RESAMPLES: usize = 1000;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub set: String,
    pub variants: [String; 2],
    pub differences: BTreeMap<String, Difference>,
    /// The checks whose faults differ, before and after.
    pub changed: Vec<[Outcome; 2]>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub before: f64,
    pub after: f64,
    /// Of after less before, at 95%, by a bootstrap over pairs of checks.
    pub interval: [f64; 2],
}

pub fn compare(before: &Report, after: &Report) -> Result<Comparison> {
    let mut others: BTreeMap<_, VecDeque<&Outcome>> = BTreeMap::new();
    after
        .outcomes
        .iter()
        .for_each(|outcome| others.entry((&outcome.case, &outcome.check)).or_default().push_back(outcome));
    let pair = |own| Some((own, others.get_mut(&key(own))?.pop_front()?));
    let pairs: Vec<(&Outcome, &Outcome)> = before.outcomes.iter().filter_map(pair).collect();
    ensure!(!pairs.is_empty(), "the two runs have no check in common; compare runs of the same cases");
    let both = |pairs: &[(&Outcome, &Outcome)]| {
        let (before, after) = (figures(pairs.iter().map(|pair| pair.0)), figures(pairs.iter().map(|pair| pair.1)));
        before
            .into_iter()
            .filter_map(|(name, own)| after.get(&name).map(|other| (name, own, *other)))
            .collect::<Vec<_>>()
    };
    let (mut rng, mut spreads) = (StdRng::seed_from_u64(0), BTreeMap::<String, Vec<f64>>::new());
    for _ in 0..RESAMPLES {
        let drawn: Vec<_> = pairs.iter().filter_map(|_| pairs.choose(&mut rng).copied()).collect();
        both(&drawn)
            .into_iter()
            .for_each(|(name, before, after)| spreads.entry(name).or_default().push(after - before));
    }
    let difference = |(name, before, after): (String, f64, f64)| {
        let mut spread = spreads.remove(&name)?;
        spread.sort_by(f64::total_cmp);
        let tail = spread.len() / 40;
        Some((name, Difference { before, after, interval: [spread[tail], spread[spread.len() - 1 - tail]] }))
    };
    Ok(Comparison {
        set: before.set.clone(),
        variants: [before.variant.clone(), after.variant.clone()],
        differences: both(&pairs).into_iter().filter_map(difference).collect(),
        changed: pairs.iter().filter(|(a, b)| a.faults != b.faults).map(|&(a, b)| [a.clone(), b.clone()]).collect(),
    })
}

fn key(outcome: &Outcome) -> (&String, &String) {
    (&outcome.case, &outcome.check)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_check_in_a_hundred_is_no_evidence_and_thirty_are() {
        let run = |failing: usize| {
            let outcome = |number: usize| {
                let mut outcome = Outcome::new("case", number.to_string());
                outcome.note("passed", if number < failing { 0.0 } else { 100.0 });
                outcome.faults.extend((number < failing).then(|| "missing".to_owned()));
                outcome
            };
            Report { outcomes: (0..100).map(outcome).collect(), ..Report::default() }
        };
        let [slight, clear] = [11, 40].map(|failing| compare(&run(10), &run(failing)).unwrap());
        assert_eq!((slight.changed.len(), slight.differences["passed"].interval[1]), (1, 0.0));
        let [low, high] = clear.differences["passed"].interval;
        assert!((-42.0..-36.0).contains(&low) && (-24.0..-18.0).contains(&high), "{low} to {high}");
    }
}
