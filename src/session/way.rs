//! The two ways in which something can be moved.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// To the left, to an earlier place, or to a smaller value.
    Back,
    /// To the right, to a later place, or to a greater value.
    Forward,
}

impl Way {
    pub fn step(self) -> isize {
        match self {
            Self::Back => -1,
            Self::Forward => 1,
        }
    }

    /// The neighbour of an index in a ring of `count` places.
    pub fn around(self, index: usize, count: usize) -> usize {
        (index + count).wrapping_add_signed(self.step()) % count
    }
}
