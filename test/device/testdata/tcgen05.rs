// Blackwell's tensor cores, of which the device crate knows nothing.

#[inline(always)]
unsafe fn load<const N: usize>(address: u32) -> [f32; N] {
    let values;
    unsafe {
        ptx!(
            "tcgen05.ld.sync.aligned.32x32b.x{n}.b32 {}, [{}];",
            "tcgen05.wait::ld.sync.aligned;",
            out([reg32; N]) values,
            in(reg32) address,
            n = const N,
        )
    };
    values
}

#[kernel(block = 128)]
pub unsafe fn product(a: u64, b: u64, shape: u32, out: *mut [f32; 32]) {
    shared! { static BASE: u32; static DONE: Mbarrier; }
    let is_first_warp = thread_idx().x < 32;
    unsafe {
        if is_first_warp {
            ptx!("tcgen05.alloc.cta_group::1.sync.aligned.b32 [{}], {};", in(reg64) BASE.as_ptr(), const 32);
            ptx!("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
        }
        if thread_idx().x == 0 {
            DONE.init(1);
        }
        sync_threads();
        let (base, lanes) = (BASE.load(), thread_idx().x / 32 * 32 << 16);
        ptx!("tcgen05.st.sync.aligned.32x32b.x32.b32 [{}], {};", "tcgen05.wait::st.sync.aligned;", in(reg32) base + lanes, in([reg32; 32]) [1f32; 32]);
        ptx!("tcgen05.fence::before_thread_sync;");
        sync_threads();
        if is_first_warp && Warp::ALL.elect() {
            ptx!(
                "tcgen05.fence::after_thread_sync;",
                "tcgen05.mma.cta_group::1.kind::f16 [{}], {}, {}, {}, {};",
                "tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [{}];",
                in(reg32) base, in(reg64) a, in(reg64) b, in(reg32) shape, in(pred) true, in(reg64) DONE.as_ptr(),
            );
        }
        DONE.wait(false);
        ptx!("tcgen05.fence::after_thread_sync;");
        *out.add(global_index()) = load(base + lanes);
        sync_threads();
        if is_first_warp {
            ptx!("tcgen05.dealloc.cta_group::1.sync.aligned.b32 {}, 32;", in(reg32) base);
        }
    }
}
