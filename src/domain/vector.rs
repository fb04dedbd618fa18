use std::sync::Arc;

/// The built-in model, in whose space all memories lie.
pub const EMBEDDER: &str = "Xenova/all-MiniLM-L6-v2";
pub const DIMENSIONS: usize = 384;

/// A bit for each dimension.
pub type Signs = [u8; DIMENSIONS / 8];

/// A direction in the embedder's space, packed to a byte a dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    bytes: Arc<[u8]>,
    inverse_norm: f32,
}

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self::from_bytes(&values.iter().map(|value| (value / largest * 127.0).round() as i8 as u8).collect::<Vec<_>>())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), inverse_norm: inverse_norm(bytes) }
    }

    /// The direction of a weighted sum, or `None` when there is nothing to sum.
    pub fn blend<'a>(parts: impl IntoIterator<Item = (&'a Vector, f32)>) -> Option<Self> {
        let mut sum: Option<Vec<f32>> = None;
        for (vector, weight) in parts {
            let sum = sum.get_or_insert_with(|| vec![0.0; vector.bytes.len()]);
            sum.iter_mut().zip(vector.values()).for_each(|(total, value)| *total += weight * value);
        }
        sum.map(|sum| Self::new(&sum))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn signs(&self) -> Signs {
        let mut signs = [0; DIMENSIONS / 8];
        for (bits, bytes) in signs.iter_mut().zip(self.bytes.chunks(8)) {
            *bits = bytes.iter().fold(0, |bits, byte| bits << 1 | byte >> 7);
        }
        signs
    }

    /// The components, at unit length.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        self.bytes.iter().map(|&byte| f32::from(byte as i8) * self.inverse_norm)
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.bytes, &other.bytes) as f32 * self.inverse_norm * other.inverse_norm
    }

    /// Compares with a stored vector in place.
    pub fn cosine_to_bytes(&self, other: &[u8]) -> f32 {
        dot(&self.bytes, other) as f32 * self.inverse_norm * inverse_norm(other)
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn dot(a: &[u8], b: &[u8]) -> i32 {
    let mut sum = 0;
    for (&a, &b) in a.iter().zip(b) {
        sum += i32::from(a as i8) * i32::from(b as i8);
    }
    sum
}

fn inverse_norm(bytes: &[u8]) -> f32 {
    1.0 / (dot(bytes, bytes).max(1) as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_angle() {
        let (a, b) = (Vector::new(&[3.0, 4.0, 0.0]), Vector::new(&[4.0, 3.0, 0.0]));
        assert!((a.cosine(&b) - 0.96).abs() < 0.005);
        assert!((a.cosine_to_bytes(b.as_bytes()) - a.cosine(&b)).abs() < 1e-6);
        assert_eq!(Vector::new(&[0.0; 3]).cosine(&a), 0.0);
    }
}
