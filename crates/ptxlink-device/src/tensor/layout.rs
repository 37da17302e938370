//! The shape of a tensor, which the host gives beside its buffer.

use super::Map;
use crate::Error;
use crate::kernel::Run;
use std::{format, string::String};

/// Where a tensor's elements lie in a buffer. An array of extents, outermost first, stands for one with no gaps.
///
/// ```
/// use ptxlink_device::tensor::Layout;
///
/// // The first 60 columns of a matrix that has 64.
/// let left = Layout::strided([100, 60], [64, 1]);
/// assert_ne!(left, [100, 60].into());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<const RANK: usize> {
    pub(crate) extents: [usize; RANK],
    pub(crate) strides: [usize; RANK],
}

impl<const RANK: usize> Layout<RANK> {
    /// A tensor with so many elements from one index to the next. The last stride must be 1, and the others multiples of 16 bytes.
    pub fn strided(extents: [usize; RANK], strides: [usize; RANK]) -> Self {
        Self { extents, strides }
    }

    /// Checks what the driver would, which names no cause, and that the tensor is within its buffer.
    pub(crate) fn check(&self, len: usize, element: usize) -> Result<(), String> {
        let Self { extents, strides } = self;
        if extents
            .iter()
            .any(|&extent| extent == 0 || extent as u64 > 1 << 31)
        {
            return Err(format!(
                "has the extents {extents:?}, but each of a tensor map's must be from 1 to 2147483648"
            ));
        }
        if strides[RANK - 1] != 1 {
            return Err(format!(
                "has the strides {strides:?}, but the last of a tensor map's must be 1"
            ));
        }
        for bytes in strides[..RANK - 1]
            .iter()
            .map(|stride| stride.saturating_mul(element))
        {
            if bytes as u64 >= 1 << 40 {
                return Err(format!(
                    "has the strides {strides:?}, but a tensor map's must be under 1 TiB"
                ));
            } else if !bytes.is_multiple_of(16) {
                return Err(format!(
                    "has a stride of {bytes} bytes, but a tensor map's must be multiples of 16: pad the rows, and give them with Layout::strided"
                ));
            }
        }
        let needed = extents
            .iter()
            .zip(strides)
            .fold(1usize, |sum, (extent, stride)| {
                sum.saturating_add((extent - 1).saturating_mul(*stride))
            });
        if needed > len {
            return Err(format!(
                "has the extents {extents:?}, which need {needed} elements, but its buffer has {len}"
            ));
        }
        Ok(())
    }
}

impl<const RANK: usize> From<[usize; RANK]> for Layout<RANK> {
    fn from(extents: [usize; RANK]) -> Self {
        let strides = core::array::from_fn(|at| {
            extents[at + 1..]
                .iter()
                .fold(1, |stride: usize, &extent| stride.saturating_mul(extent))
        });
        Self { extents, strides }
    }
}

impl Run {
    /// Checks a tensor as `launch` would, and returns a map that `emulate` can lend but not copy with.
    pub fn tensor_map<M: Map<Layout = Layout<RANK>>, const RANK: usize>(
        &self,
        at: usize,
        len: usize,
        layout: Layout<RANK>,
    ) -> Result<M, Error> {
        layout
            .check(len, size_of::<M::Element>())
            .map_err(|what| self.refuse(at, what))?;
        // SAFETY: a map is only numbers.
        Ok(unsafe { core::mem::zeroed() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tensor_must_suit_the_hardware_and_its_buffer() {
        let refusal = |layout: Layout<3>, len| layout.check(len, 2).err().unwrap_or_default();
        assert_eq!(refusal([2, 3, 8].into(), 48), "");
        assert_eq!(refusal(Layout::strided([2, 3, 5], [8, 16, 1]), 45), "");
        assert!(refusal([2, 3, 8].into(), 47).contains("need 48 elements, but its buffer has 47"));
        assert!(refusal([2, 0, 8].into(), 48).contains("from 1 to"));
        assert!(refusal([2, 4, 6].into(), 48).contains("a stride of 12 bytes"));
        assert!(refusal(Layout::strided([2, 3, 8], [64, 16, 2]), 999).contains("must be 1"));
        assert!(refusal([1 << 31; 3].into(), usize::MAX).contains("under 1 TiB"));
    }
}
