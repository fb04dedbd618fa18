//! The int8 all-MiniLM-L6-v2, on rten's kernels.
//!
//! A sentence makes hundreds of small operations, and running them as a graph costs more than doing them.

mod layers;
mod weights;

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use self::layers::{Linear, Norm, Table, Unpacked, attend};
use self::weights::Weights;
use crate::domain::DIMENSIONS as WIDTH;

const BLOCKS: usize = 6;
const INNER_WIDTH: usize = 4 * WIDTH;

pub struct MiniLm {
    words: Table,
    types: Table,
    positions: Table,
    norm: Norm,
    blocks: Vec<Block>,
}

struct Block {
    linears: [Linear; 4],
    norms: [Norm; 2],
}

impl MiniLm {
    pub fn load(path: &Path) -> Result<Self> {
        let weights = &mut Weights::open(path)?;
        let mut block = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let projections = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
            let linears = [
                Unpacked::load(weights, &projections, [WIDTH, WIDTH])?,
                Unpacked::load(weights, &[name("attention.output.dense")], [WIDTH, WIDTH])?,
                Unpacked::load(weights, &[name("intermediate.dense")], [WIDTH, INNER_WIDTH])?,
                Unpacked::load(weights, &[name("output.dense")], [INNER_WIDTH, WIDTH])?,
            ];
            Ok((linears, [Norm::load(weights, &name("attention.output"))?, Norm::load(weights, &name("output"))?]))
        };
        let blocks = (0..BLOCKS).map(&mut block).collect::<Result<Vec<_>>>()?.into_par_iter();
        Ok(Self {
            blocks: blocks.map(|(linears, norms)| Block { linears: linears.map(Unpacked::pack), norms }).collect(),
            words: Table::load(weights, "word")?,
            types: Table::load(weights, "token_type")?,
            positions: Table::load(weights, "position")?,
            norm: Norm::load(weights, "embeddings")?,
        })
    }

    /// What the blocks numbered `kept` give, with one row a token.
    pub fn states(&self, tokens: &[u32], kept: &[usize]) -> Result<Vec<Vec<f32>>> {
        let (mut states, mut outputs) = (vec![0.0; tokens.len() * WIDTH], Vec::new());
        for (position, (row, &token)) in states.chunks_exact_mut(WIDTH).zip(tokens).enumerate() {
            self.words.add_row(token as usize, row)?;
            self.types.add_row(0, row)?;
            self.positions.add_row(position, row)?;
        }
        self.norm.apply(&mut states);
        for (index, block) in self.blocks.iter().enumerate() {
            states = block.apply(&states)?;
            outputs.extend(kept.contains(&index).then(|| states.clone()));
        }
        Ok(outputs)
    }
}

impl Block {
    fn apply(&self, states: &[f32]) -> Result<Vec<f32>> {
        let [project, mix, widen, narrow] = &self.linears;
        let settle = |linear: &Linear, input: &[f32], states: &[f32], norm: &Norm| {
            linear.apply(input, |index, row| {
                row.iter_mut().zip(&states[index * WIDTH..]).for_each(|(change, state)| *change += state);
                norm.apply(row);
            })
        };
        let states = settle(mix, &attend(&project.apply(states, |_, _| {})?)?, states, &self.norms[0])?;
        settle(narrow, &widen.apply(&states, |_, row| Gelu {}.map_mut(row))?, &states, &self.norms[1])
    }
}
