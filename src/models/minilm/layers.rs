//! The parts of a block, with the arithmetic of the ONNX operators that each stands for.

use anyhow::{Result, bail, ensure};
use multiversion::multiversion;
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmUninitOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{MinMax, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::WIDTH;
use super::weights::Weights;

const HEAD_WIDTH: usize = 32;
/// Fewer are not worth handing to another thread.
const LEAST_ROWS: usize = 4;
const EPSILON: f32 = 1e-12;

// Choosing a kernel asks the CPU for its features, which in a virtual machine takes longer than a product.
thread_local! {
    static BYTES: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
    static FLOATS: GemmExecutor<f32> = GemmExecutor::new();
}

/// A vector for each row of an embedding table.
pub struct Table {
    bytes: Vec<u8>,
    scale: f32,
    zero: i32,
}

impl Table {
    pub fn load(weights: &mut Weights, name: &str) -> Result<Self> {
        let table = weights.quantised(&format!("embeddings.{name}_embeddings.weight"))?;
        let (&[scale], &[zero]) = (&table.scales[..], &table.zeros[..]) else { bail!("{name} has several scales") };
        Ok(Self { bytes: table.bytes, scale, zero })
    }

    pub fn add_row(&self, index: usize, sum: &mut [f32]) -> Result<()> {
        let Some(row) = self.bytes.chunks_exact(WIDTH).nth(index) else { bail!("the embedder has no row {index}") };
        sum.iter_mut().zip(row).for_each(|(sum, &byte)| *sum += (i32::from(byte) - self.zero) as f32 * self.scale);
        Ok(())
    }
}

pub struct Norm {
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl Norm {
    pub fn load(weights: &mut Weights, name: &str) -> Result<Self> {
        let mut part = |part| weights.floats(&format!("{name}.LayerNorm.{part}"), WIDTH);
        Ok(Self { scales: part("weight")?, biases: part("bias")? })
    }

    pub fn apply(&self, rows: &mut [f32]) {
        for row in rows.chunks_exact_mut(WIDTH) {
            let mean = Sum::new(row).dispatch() / WIDTH as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / WIDTH as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + EPSILON).sqrt(),
                element_scale: Some(&self.scales),
                bias: 0.0,
                element_bias: Some(&self.biases),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

/// One or more linear layers of the same input, side by side, as the file has them.
#[derive(Default)]
pub struct Unpacked {
    /// A row for each input.
    matrices: Vec<Vec<u8>>,
    inputs: usize,
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl Unpacked {
    pub fn load(weights: &mut Weights, names: &[String], [inputs, outputs]: [usize; 2]) -> Result<Self> {
        let mut joined = Self { inputs, ..Self::default() };
        for name in names {
            let matrix = weights.matrix(name)?;
            let fits = matrix.bytes.len() == inputs * outputs && matrix.scales.len() == outputs;
            ensure!(fits && matrix.zeros.iter().all(|&zero| zero == 0), "{name} is quantised in another way");
            joined.matrices.push(matrix.bytes);
            joined.scales.extend(matrix.scales);
            joined.biases.extend(weights.floats(&format!("{name}.bias"), outputs)?);
        }
        Ok(joined)
    }

    /// Lays the matrix out for this CPU's kernel.
    pub fn pack(self) -> Linear {
        let (outputs, mut joined) = (self.scales.len(), Vec::with_capacity(self.inputs * self.scales.len()));
        let width = outputs / self.matrices.len();
        for input in 0..self.inputs {
            for matrix in &self.matrices {
                joined.extend(matrix[input * width..][..width].iter().map(|byte| byte.cast_signed()));
            }
        }
        let matrix = BYTES.with(|gemm| gemm.prepack_b(Matrix::from_data([self.inputs, outputs], &joined[..])));
        Linear { matrix, scales: self.scales, biases: self.biases }
    }
}

pub struct Linear {
    matrix: PackedBMatrix<i8>,
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl Linear {
    /// `finish` has each row of the result, with its number, while that is still in the cache.
    pub fn apply(&self, rows: &[f32], finish: impl Fn(usize, &mut [f32]) + Sync) -> Result<Vec<f32>> {
        let (matrix, (bytes, scale, zero)) = (GemmInputB::Packed(&self.matrix), quantise(rows));
        let (count, width) = (rows.len() / matrix.rows(), matrix.cols());
        let (zeros, mut sums) = (vec![zero; count], Vec::with_capacity(count * width));
        let options = GemmUninitOptions { a_quant: Some(QuantParams { zero_point: &zeros }), ..Default::default() };
        let input = GemmInputA::Unpacked(Matrix::from_data([count, matrix.rows()], &bytes[..]));
        let room = &mut sums.spare_capacity_mut()[..count * width];
        let sums = BYTES.with(|gemm| gemm.gemm_uninit(room, input, matrix, options))?;
        let mut outputs = vec![0.0; sums.len()];
        let rows = outputs.par_chunks_exact_mut(width).zip(sums.par_chunks_exact(width));
        rows.enumerate().with_min_len(LEAST_ROWS).for_each(|(index, (row, sums))| {
            rescale(row, sums, scale, self);
            finish(index, row);
        });
        Ok(outputs)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn rescale(row: &mut [f32], sums: &[i32], scale: f32, linear: &Linear) {
    for (((value, &sum), own), bias) in row.iter_mut().zip(sums).zip(&linear.scales).zip(&linear.biases) {
        *value = sum as f32 * (scale * own) + bias;
    }
}

/// Bytes that span the values, with their scale and the byte that stands for zero.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn quantise(values: &[f32]) -> (Vec<u8>, f32, u8) {
    /// Adding this rounds a float and leaves it in the low bits, which vectorises where a cast does not.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let (least, most) = MinMax::new(values).dispatch();
    let scale = (most.max(0.0) - least.min(0.0)) / 255.0;
    let (zero, inverse) = ((-least.min(0.0) / scale).round_ties_even() as u8, 1.0 / scale);
    let mut bytes = vec![0; values.len()];
    for (byte, value) in bytes.iter_mut().zip(values) {
        let rounded = (value * inverse + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed();
        *byte = rounded.wrapping_add(i32::from(zero)).clamp(0, 255) as u8;
    }
    (bytes, scale, zero)
}

/// Self-attention. Each row of `projected` is a token's query, key and value.
pub fn attend(projected: &[f32]) -> Result<Vec<f32>> {
    let count = projected.len() / (3 * WIDTH);
    let multiply = |product: &mut [f32], left: Matrix, right: Matrix, alpha| {
        let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
        FLOATS.with(|gemm| gemm.gemm(product, left, right, GemmOptions { alpha, ..Default::default() }))
    };
    let mut by_head = vec![0.0; count * WIDTH];
    by_head.par_chunks_exact_mut(count * HEAD_WIDTH).enumerate().try_for_each(|(head, mixed)| {
        let part = |index: usize| {
            let start = index * WIDTH + head * HEAD_WIDTH;
            Matrix::from_slice_with_strides([count, HEAD_WIDTH], &projected[start..], [3 * WIDTH, 1])
        };
        let mut scores = vec![0.0; count * count];
        multiply(&mut scores, part(0)?, part(1)?.transposed(), 1.0 / (HEAD_WIDTH as f32).sqrt())?;
        scores.chunks_exact_mut(count).for_each(|row| _ = Softmax::new_mut(row).dispatch());
        anyhow::Ok(multiply(mixed, Matrix::from_data([count, count], &scores[..]), part(2)?, 1.0)?)
    })?;
    let (pieces, mut attended) = (by_head.as_chunks::<HEAD_WIDTH>().0, Vec::with_capacity(by_head.len()));
    (0..count).flat_map(|token| pieces[token..].iter().step_by(count)).for_each(|piece| attended.extend(piece));
    Ok(attended)
}
