//! A classifier with one hidden layer over a few dozen features.
//!
//! It runs once for every pair of memories compared, where a tensor library's overhead would be most of the cost.

use rand::prelude::*;
use serde::{Deserialize, Serialize};

const HIDDEN: usize = 24;
const EPOCHS: usize = 30;
const DECAY: f32 = 2e-4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mlp {
    /// One row a unit, its bias last.
    hidden: Vec<Vec<f32>>,
    output: Vec<Vec<f32>>,
}

pub struct Example {
    pub features: Vec<f32>,
    pub class: usize,
}

impl Mlp {
    pub fn probabilities(&self, features: &[f32]) -> Vec<f32> {
        self.forward(features).1
    }

    pub fn fit(examples: &[Example], classes: usize, rng: &mut StdRng) -> Self {
        let width = examples.first().map_or(0, |example| example.features.len());
        let mut layer = |units, inputs: usize| -> Vec<Vec<f32>> {
            (0..units)
                .map(|_| (0..=inputs).map(|_| rng.random_range(-1.0..1.0) / (inputs as f32).sqrt()).collect())
                .collect()
        };
        let mut mlp = Self { hidden: layer(HIDDEN, width), output: layer(classes, HIDDEN) };
        let mut order: Vec<&Example> = examples.iter().collect();
        for epoch in 0..EPOCHS {
            order.shuffle(rng);
            let rate = 0.03 * (1.0 - epoch as f32 / EPOCHS as f32);
            order.iter().for_each(|example| mlp.step(example, rate));
        }
        mlp
    }

    fn forward(&self, features: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let hidden: Vec<f32> = self.hidden.iter().map(|unit| affine(unit, features).max(0.0)).collect();
        let logits: Vec<f32> = self.output.iter().map(|unit| affine(unit, &hidden)).collect();
        (hidden, softmax(&logits))
    }

    fn step(&mut self, example: &Example, rate: f32) {
        let (hidden, mut errors) = self.forward(&example.features);
        errors[example.class] -= 1.0;
        for (index, unit) in self.hidden.iter_mut().enumerate().filter(|(index, _)| hidden[*index] > 0.0) {
            let error = self.output.iter().zip(&errors).map(|(output, error)| output[index] * error).sum();
            descend(unit, &example.features, error, rate);
        }
        self.output.iter_mut().zip(errors).for_each(|(unit, error)| descend(unit, &hidden, error, rate));
    }
}

fn affine(unit: &[f32], inputs: &[f32]) -> f32 {
    let Some((bias, weights)) = unit.split_last() else { return 0.0 };
    weights.iter().zip(inputs).map(|(weight, input)| weight * input).sum::<f32>() + bias
}

fn descend(unit: &mut [f32], inputs: &[f32], error: f32, rate: f32) {
    unit.iter_mut()
        .zip(inputs.iter().chain(&[1.0]))
        .for_each(|(weight, input)| *weight -= rate * (error * input + DECAY * *weight));
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - top).exp()).sum();
    logits.iter().map(|logit| (logit - top).exp() / total).collect()
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

pub fn argmax(values: &[f32]) -> usize {
    values.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(index, _)| index)
}

/// Draws an index with the given probabilities.
pub fn sample(probabilities: &[f32], rng: &mut impl Rng) -> usize {
    let mut left = rng.random::<f32>();
    let drawn = probabilities.iter().position(|probability| {
        left -= probability;
        left < 0.0
    });
    drawn.unwrap_or_else(|| argmax(probabilities))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn learns_what_no_line_separates() {
        let corners = [([0.0, 0.0], 0), ([0.0, 1.0], 1), ([1.0, 0.0], 1), ([1.0, 1.0], 0)];
        let examples: Vec<Example> = corners
            .iter()
            .cycle()
            .take(400)
            .map(|(point, class)| Example { features: point.to_vec(), class: *class })
            .collect();
        let mlp = Mlp::fit(&examples, 2, &mut StdRng::seed_from_u64(1));
        assert!(corners.iter().all(|(point, class)| mlp.probabilities(point)[*class] > 0.9));
    }
}
