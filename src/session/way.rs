//! The direction, back or forward, in which a selection or a slider is moved.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// The movement is to the left, to an earlier place, or to a smaller value.
    Back,
    /// The movement is to the right, to a later place, or to a greater value.
    Forward,
}

impl Way {
    pub fn step(self) -> isize {
        match self {
            Self::Back => -1,
            Self::Forward => 1,
        }
    }

    /// Returns the index before or after `index` in a list of `count` items, wrapping around at the ends.
    pub fn around(self, index: usize, count: usize) -> usize {
        (index + count).wrapping_add_signed(self.step()) % count
    }
}
