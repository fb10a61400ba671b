//! Defines the quantities by which a text's tokens can be coloured, and the colour scale for each.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Colouring {
    #[default]
    Ties,
    Gap,
    Probability,
    Rank,
    Entropy,
    /// Colours each word of the prompt by how much leaving it out changes the gap of a race in the reply. The user can
    /// turn this colouring on only from the `:` menu.
    Influence,
    /// Colours each token by how much two models' chances differ at its position. Only the Diff view uses this
    /// colouring.
    Divergence,
}

impl Colouring {
    pub fn next(self) -> Self {
        match self {
            Self::Ties => Self::Gap,
            Self::Gap => Self::Probability,
            Self::Probability => Self::Rank,
            Self::Rank => Self::Entropy,
            Self::Entropy | Self::Influence | Self::Divergence => Self::Ties,
        }
    }
}

/// Returns the colour scale of `colouring`: its name, a label for each of the five levels of colour intensity, and the
/// four thresholds between the levels. The thresholds are negated for a quantity whose small values get the strongest
/// colour. `Ties` has no scale.
pub fn scale(colouring: Colouring) -> Option<(&'static str, [&'static str; 5], [f64; 4])> {
    match colouring {
        Colouring::Ties => None,
        Colouring::Gap => Some(("gap", ["2 or more", "<2", "<0.5", "<0.1", "<0.02"], [-2.0, -0.5, -0.1, -0.02])),
        Colouring::Probability => {
            Some(("probability", ["50% or more", "<50%", "<10%", "<1%", "<0.1%"], [-0.5, -0.1, -0.01, -0.001]))
        }
        Colouring::Rank => Some(("rank", ["1", "2-3", "4-10", "11-100", ">100"], [1.0, 3.0, 10.0, 100.0])),
        Colouring::Influence => {
            Some(("leaving it out moves the gap", ["a little", ">0.1", ">0.25", ">0.5", ">1"], [0.1, 0.25, 0.5, 1.0]))
        }
        Colouring::Divergence => {
            Some(("divergence", ["small", ">0.01", ">0.05", ">0.2", ">1"], [0.01, 0.05, 0.2, 1.0]))
        }
        Colouring::Entropy => Some(("entropy in bits", ["up to 2", ">2", ">4", ">6", ">8"], [2.0, 4.0, 6.0, 8.0])),
    }
}

/// Returns the colour intensity for `value`, from 0 to 4, where a greater value gets a stronger colour. Returns `None`
/// if `colouring` has no scale.
pub fn heat_of(colouring: Colouring, value: f64) -> Option<usize> {
    Some(scale(colouring)?.2.iter().filter(|&&start| value > start).count())
}
