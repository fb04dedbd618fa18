//! What came of each check, and the figures that follow from that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By name. Shares are out of 100.
pub type Figures = BTreeMap<String, f64>;

/// One check, one labelled session, or one case's costs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub case: String,
    pub check: String,
    /// Each is averaged over the outcomes that have it.
    #[serde(default, skip_serializing_if = "Figures::is_empty")]
    pub figures: Figures,
    /// Whether the gate should have kept the session, and whether it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<(bool, bool)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub set: String,
    pub variant: String,
    pub figures: Figures,
    pub outcomes: Vec<Outcome>,
}

impl Outcome {
    pub fn new(case: &str, check: String) -> Self {
        Self { case: case.to_owned(), check, ..Self::default() }
    }

    pub fn note(&mut self, name: impl Into<String>, figure: f64) {
        self.figures.insert(name.into(), figure);
    }
}

pub fn figures<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Figures {
    let (mut sums, mut gate) = (BTreeMap::<&str, (f64, f64)>::new(), [[0.0; 2]; 2]);
    for outcome in outcomes {
        for (name, figure) in &outcome.figures {
            let (sum, count) = sums.entry(name).or_default();
            (*sum, *count) = (*sum + figure, *count + 1.0);
        }
        outcome.gate.into_iter().for_each(|(should, did)| gate[usize::from(should)][usize::from(did)] += 1.0);
    }
    let mut figures: Figures = sums.into_iter().map(|(name, (sum, count))| (name.to_owned(), sum / count)).collect();
    let [[skipped, let_in], [missed, kept]] = gate;
    if kept + missed > 0.0 && skipped + let_in > 0.0 {
        figures.insert("gate f1".to_owned(), 200.0 * kept / (2.0 * kept + missed + let_in));
        figures.insert("gate missed".to_owned(), 100.0 * missed / (kept + missed));
        figures.insert("gate let in".to_owned(), 100.0 * let_in / (skipped + let_in));
    }
    figures
}

/// Recall at 5 and 10, and NDCG at 10, of a ranking whose relevant entries are marked.
pub fn ranking(hits: &[bool], relevant: usize) -> [(&'static str, f64); 3] {
    let recall = |depth| hits.iter().take(depth).filter(|hit| **hit).count() as f64 / relevant as f64;
    let gain = |place: usize| 1.0 / (place as f64 + 2.0).log2();
    let gained: f64 = (0..hits.len().min(10)).filter(|&place| hits[place]).map(gain).sum();
    let ndcg = gained / (0..relevant.min(10)).map(gain).sum::<f64>();
    [("recall@5", 100.0 * recall(5)), ("recall@10", 100.0 * recall(10)), ("ndcg@10", 100.0 * ndcg)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gate_figures_follow_their_definitions() {
        let decisions = [(true, true), (true, true), (true, true), (true, false), (false, true), (false, false)];
        let outcomes = decisions.map(|gate| Outcome { gate: Some(gate), ..Outcome::default() });
        assert_eq!(figures(&outcomes).into_values().collect::<Vec<_>>(), [75.0, 50.0, 25.0]);
    }

    #[test]
    fn ndcg_discounts_by_place() {
        let [five, ten, ndcg] = ranking(&[false, false, true, false, false, false, true], 2).map(|(_, figure)| figure);
        assert_eq!((five, ten), (50.0, 100.0));
        assert!((ndcg - 51.1).abs() < 0.05, "{ndcg}");
    }
}
