//! How a tile lies in shared memory.

use crate::fp8::{F8E4M3, F8E5M2};
use crate::{Bf16, F16, Plain, Shared};

mod private {
    pub trait Sealed {}
}

/// What a tensor map can hold.
pub trait Element: Plain + private::Sealed {
    /// The driver's `CUtensorMapDataType`.
    #[doc(hidden)]
    const TYPE: u32;
    #[doc(hidden)]
    const ADDS: bool;
}

macro_rules! elements {
    ($($type:ty: $code:literal $adds:literal),*) => {$(
        impl private::Sealed for $type {}

        impl Element for $type {
            const TYPE: u32 = $code;
            const ADDS: bool = $adds;
        }
    )*};
}

elements!(u8: 0 false, i8: 0 false, F8E4M3: 0 false, F8E5M2: 0 false, u16: 1 false, i16: 1 false);
elements!(u32: 2 true, i32: 3 true, u64: 4 true, i64: 5 false, F16: 6 true, f32: 7 true, f64: 8 false, Bf16: 9 true);

/// A matrix in shared memory that a tensor map can copy: a [`RowMajor`] or a [`Swizzled`]. It has at most 256 rows and 256 columns.
pub trait Tile: private::Sealed {
    /// The type of its elements.
    type Element: Element;
    /// How many rows it has.
    const ROWS: usize;
    /// How many columns.
    const COLUMNS: usize;
    /// The bytes of a row if it is swizzled, and else 0.
    const SWIZZLE: usize;
    /// The bytes that a copy brings.
    const BYTES: usize = Self::ROWS * Self::COLUMNS * size_of::<Self::Element>();
}

/// A tile whose rows follow each other, each a multiple of 16 bytes.
#[repr(C, align(128))]
pub struct RowMajor<T, const ROWS: usize, const COLUMNS: usize>([[T; COLUMNS]; ROWS]);

/// A tile whose rows are 32, 64 or 128 bytes, in each of which the pieces of 16 bytes are in another order.
///
/// So a column of pieces is spread over all banks. It is the layout that [`wgmma`](crate::wgmma) reads.
/// For a wider matrix, use an array of tiles that lie side by side.
#[repr(C, align(1024))]
pub struct Swizzled<T, const ROWS: usize, const COLUMNS: usize>([[T; COLUMNS]; ROWS]);

const fn row_bytes<T>(rows: usize, columns: usize) -> usize {
    assert!(
        rows >= 1 && rows <= 256 && columns >= 1 && columns <= 256,
        "a tile has 1 to 256 rows, and as many columns"
    );
    columns * size_of::<T>()
}

impl<T, const ROWS: usize, const COLUMNS: usize> private::Sealed for RowMajor<T, ROWS, COLUMNS> {}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Tile for RowMajor<T, ROWS, COLUMNS> {
    type Element = T;
    const ROWS: usize = ROWS;
    const COLUMNS: usize = COLUMNS;
    const SWIZZLE: usize = {
        assert!(
            row_bytes::<T>(ROWS, COLUMNS).is_multiple_of(16),
            "a tile's row must be a multiple of 16 bytes"
        );
        0
    };
}

impl<T, const ROWS: usize, const COLUMNS: usize> private::Sealed for Swizzled<T, ROWS, COLUMNS> {}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Tile for Swizzled<T, ROWS, COLUMNS> {
    type Element = T;
    const ROWS: usize = ROWS;
    const COLUMNS: usize = COLUMNS;
    const SWIZZLE: usize = {
        let bytes = row_bytes::<T>(ROWS, COLUMNS);
        assert!(
            matches!(bytes, 32 | 64 | 128),
            "a swizzled tile's row must be 32, 64 or 128 bytes"
        );
        bytes
    };
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Shared<RowMajor<T, ROWS, COLUMNS>> {
    /// One element.
    ///
    /// # Panics
    /// If it is outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, row: usize, column: usize) -> &Shared<T> {
        // SAFETY: the tile is this array, and `Shared` is transparent.
        let rows = unsafe { &*self.as_ptr().cast::<[[Shared<T>; COLUMNS]; ROWS]>() };
        &rows[row][column]
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Shared<Swizzled<T, ROWS, COLUMNS>> {
    /// One element. Those of a row lie together only up to a multiple of 16 bytes.
    ///
    /// # Panics
    /// If it is outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, row: usize, column: usize) -> &Shared<T> {
        assert!(
            row < ROWS && column < COLUMNS,
            "the element is outside the tile"
        );
        let row_bytes = Swizzled::<T, ROWS, COLUMNS>::SWIZZLE;
        // The number of a piece in its row is xored with that of the 128 bytes that it is in.
        let (start, within) = (row * row_bytes, column * size_of::<T>());
        // SAFETY: the element stays in its row.
        unsafe {
            &*self
                .as_ptr()
                .byte_add(start + (within ^ (start / 128 * 16 % row_bytes)))
                .cast()
        }
    }

    /// One of the tiles of `HEIGHT` rows that this one is a stack of, as for each block of a cluster to load its share.
    ///
    /// # Panics
    /// If it has no such band.
    #[inline(always)]
    #[track_caller]
    pub fn band<const HEIGHT: usize>(&self, index: usize) -> &Shared<Swizzled<T, HEIGHT, COLUMNS>> {
        const {
            assert!(
                Swizzled::<T, HEIGHT, COLUMNS>::BYTES.is_multiple_of(1024),
                "a band must be a multiple of 1,024 bytes"
            )
        };
        assert!(index < ROWS / HEIGHT, "the tile has no such band");
        // SAFETY: it is within this tile, and aligned as one.
        unsafe {
            &*self
                .as_ptr()
                .cast::<Shared<Swizzled<T, HEIGHT, COLUMNS>>>()
                .add(index)
        }
    }
}
