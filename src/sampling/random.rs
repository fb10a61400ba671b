//! Random numbers as pure functions of a seed and a place, the same on every machine.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each use has a stream of its own. The numbers are part of what a saved seed means.
#[derive(Clone, Copy)]
pub enum Purpose {
    Draw = 0,
    Deal = 1,
    Load = 2,
    Noise = 3,
    Coin = 4,
    Trial = 5,
    NextSeed = 6,
}

#[derive(Clone, PartialEq)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    pub fn new(purpose: Purpose, seed: u64, run: usize, position: usize) -> Self {
        let mut key = [0; 32];
        for (bytes, word) in key.chunks_mut(8).zip([seed, purpose as u64, run as u64, position as u64]) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
        Self(ChaCha8Rng::from_seed(key))
    }

    /// In [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn normals(self) -> Normals {
        Normals { stream: self, spare: None }
    }
}

/// Standard normal numbers, by Marsaglia's polar method, which makes two at a time.
#[derive(Clone, PartialEq)]
pub struct Normals {
    stream: Stream,
    spare: Option<f64>,
}

impl Iterator for Normals {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        if let Some(spare) = self.spare.take() {
            return Some(spare);
        }
        loop {
            let x = 2.0 * self.stream.uniform() - 1.0;
            let y = 2.0 * self.stream.uniform() - 1.0;
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                let scale = (-2.0 * libm::log(square) / square).sqrt();
                self.spare = Some(y * scale);
                return Some(x * scale);
            }
        }
    }
}

/// The number that picks the token at `position` in the whole text.
pub fn draw(seed: u64, position: usize) -> f64 {
    Stream::new(Purpose::Draw, seed, 0, position).uniform()
}

/// Seeds that the program chooses are short enough to read out.
const SHORT_SEEDS: u64 = 10_000;

pub fn parse_seed(text: &str) -> Result<u64, String> {
    text.trim().parse().map_err(|_| format!("a seed is a whole number from 0 to {}", u64::MAX))
}

pub fn random_seed() -> u64 {
    rand::random_range(0..SHORT_SEEDS)
}

/// Another short seed, never the same one.
pub fn next_seed(seed: u64, salt: usize) -> u64 {
    let step = 1.0 + Stream::new(Purpose::NextSeed, seed, salt, 0).uniform() * (SHORT_SEEDS - 1) as f64;
    (seed % SHORT_SEEDS + step as u64) % SHORT_SEEDS
}
