//! SeekStorm asks for smallvec 2, which needs Rust 1.100. This gives it smallvec 1, which it had until its release 4.

pub use first::smallvec;

pub type SmallVec<T, const N: usize> = first::SmallVec<[T; N]>;
