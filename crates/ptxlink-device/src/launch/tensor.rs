//! Builds the tensor maps that a kernel takes.

use super::Launch;
use super::argument::Buffer;
use crate::Error;
use crate::tensor::{Element, Layout, Map, Tile};
use cudarc::driver::sys::{self, CUtensorMapSwizzle as Swizzle};
use std::format;

impl Launch<'_> {
    /// Turns a buffer into the map of a tensor in it.
    pub fn tensor_map<M: Map<Layout = Layout<RANK>>, const RANK: usize>(
        &self,
        at: usize,
        buffer: Buffer,
        layout: Layout<RANK>,
    ) -> Result<M, Error> {
        let Buffer {
            address,
            extent: len,
        } = buffer;
        let mut map: M = self.run.tensor_map(at, len, layout)?;
        if !address.is_multiple_of(16) {
            return Err(self.run.refuse(
                at,
                format!("is at {address:#x}, but a tensor must be aligned to 16 bytes"),
            ));
        }
        // The driver has the innermost dimension first, and no stride for it.
        let extents: [u64; RANK] = core::array::from_fn(|i| layout.extents[RANK - 1 - i] as u64);
        let strides: [u64; RANK] = core::array::from_fn(|i| {
            (layout.strides[RANK - 1 - i] * size_of::<M::Element>()) as u64
        });
        let tile = [M::Tile::COLUMNS as u32, M::Tile::ROWS as u32, 1, 1, 1];
        let swizzle = match M::Tile::SWIZZLE {
            32 => Swizzle::CU_TENSOR_MAP_SWIZZLE_32B,
            64 => Swizzle::CU_TENSOR_MAP_SWIZZLE_64B,
            128 => Swizzle::CU_TENSOR_MAP_SWIZZLE_128B,
            _ => Swizzle::CU_TENSOR_MAP_SWIZZLE_NONE,
        };
        // Newer headers ask for more alignment than a kernel's parameter needs.
        let mut encoded = core::mem::MaybeUninit::<sys::CUtensorMap>::zeroed();
        // SAFETY: the arrays are as long as the rank, and the element's code is one of the driver's.
        let result = unsafe {
            sys::cuTensorMapEncodeTiled(
                encoded.as_mut_ptr(),
                core::mem::transmute::<u32, sys::CUtensorMapDataType>(
                    <M::Tile as Tile>::Element::TYPE,
                ),
                RANK as u32,
                address as *mut _,
                extents.as_ptr(),
                strides[1..].as_ptr(),
                tile.as_ptr(),
                [1; RANK].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                swizzle,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        if let Err(error) = result.result() {
            return Err(match self.stream.context().compute_capability()? {
                (..9, _) => self.run.refuse(
                    at,
                    "is a tensor map, which needs sm_90, and this GPU is older".into(),
                ),
                _ => self.run.refuse(
                    at,
                    format!(
                        "has {layout:?}, for which the driver makes no tensor map ({:?})",
                        error.0
                    ),
                ),
            });
        }
        // SAFETY: a `Map` is those bytes.
        unsafe { core::ptr::copy_nonoverlapping(encoded.as_ptr().cast::<M>(), &raw mut map, 1) };
        Ok(map)
    }
}
