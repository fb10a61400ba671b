//! Random numbers that are the same on every machine. Each is computed only from a seed, what the number is used for, a
//! run number and a token position.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// What a random number is used for. Each purpose has an independent stream of numbers. The variants' values must not
/// change, or a saved seed would give different results.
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

    /// Returns the stream's next random number, which is uniformly distributed in [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn normals(self) -> Normals {
        Normals { stream: self, spare: None }
    }
}

/// An endless iterator of standard normal random numbers. It uses Marsaglia's polar method, which produces two numbers
/// at a time.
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

/// Returns the random number in [0, 1) that is used to draw the token at `position`. Positions count from the start of
/// the whole text, including the prompt.
pub fn draw(seed: u64, position: usize) -> f64 {
    Stream::new(Purpose::Draw, seed, 0, position).uniform()
}

/// The exclusive upper limit for the seeds that the program chooses itself. The limit keeps those seeds short enough to
/// read aloud.
const SHORT_SEEDS: u64 = 10_000;

pub fn parse_seed(text: &str) -> Result<u64, String> {
    text.trim().parse().map_err(|_| format!("a seed is a whole number from 0 to {}", u64::MAX))
}

pub fn random_seed() -> u64 {
    rand::random_range(0..SHORT_SEEDS)
}

/// Derives a new seed below `SHORT_SEEDS` from `seed` and `salt`. The new seed always differs from `seed`.
pub fn next_seed(seed: u64, salt: usize) -> u64 {
    let step = 1.0 + Stream::new(Purpose::NextSeed, seed, salt, 0).uniform() * (SHORT_SEEDS - 1) as f64;
    (seed % SHORT_SEEDS + step as u64) % SHORT_SEEDS
}
