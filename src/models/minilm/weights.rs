//! Takes the tensors out of the model's ONNX file, checking that each has the size expected.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rten_onnx::onnx::{ModelProto, TensorProto};

pub struct Weights {
    tensors: HashMap<String, TensorProto>,
    /// The export numbers its matrices, so they are known by the product that uses them.
    operands: HashMap<String, String>,
}

/// A matrix of bytes, each standing for `(byte - zero) * scale`. There is a scale for each column, or one for all.
pub struct Quantised {
    pub bytes: Vec<u8>,
    pub scales: Vec<f32>,
    pub zeros: Vec<i32>,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let graph = ModelProto::parse_file(File::open(path)?)?.graph.context("it has no graph")?;
        let operands = graph.node.into_iter().filter_map(|node| node.name.zip(node.input.into_iter().nth(1)));
        let tensors = graph.initializer.into_iter().filter_map(|tensor| Some((tensor.name.clone()?, tensor)));
        Ok(Self { tensors: tensors.collect(), operands: operands.collect() })
    }

    fn take(&mut self, name: &str) -> Result<TensorProto> {
        self.tensors.remove(name).with_context(|| format!("it lacks {name}"))
    }

    pub fn floats(&mut self, name: &str, count: usize) -> Result<Vec<f32>> {
        let floats = floats(self.take(name)?);
        ensure!(floats.len() == count, "{name} has {} values, not {count}", floats.len());
        Ok(floats)
    }

    pub fn quantised(&mut self, name: &str) -> Result<Quantised> {
        let bytes = self.take(&format!("{name}_quantized"))?.raw_data.unwrap_or_default().into_inner();
        let scales = floats(self.take(&format!("{name}_scale"))?);
        let zeros = self.take(&format!("{name}_zero_point"))?;
        let zeros = zeros.raw_data.map_or(zeros.int32_data, |raw| raw.take().into_iter().map(i32::from).collect());
        Ok(Quantised { bytes, scales, zeros })
    }

    /// The matrix that the layer `name` multiplies by.
    pub fn matrix(&mut self, name: &str) -> Result<Quantised> {
        let product = format!("/{}/MatMul_quant", name.replace('.', "/").replace("layer/", "layer."));
        let operand = self.operands.remove(&product).with_context(|| format!("it lacks {product}"))?;
        self.quantised(operand.trim_end_matches("_quantized"))
    }
}

fn floats(tensor: TensorProto) -> Vec<f32> {
    let decoded = |raw: Vec<u8>| raw.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    tensor.raw_data.map_or(tensor.float_data, |raw| decoded(raw.into_inner()))
}
