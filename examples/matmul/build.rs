fn main() {
    // Only code for Hopper alone has `wgmma`.
    ptxlink_build::Builder::new(".").arch("sm_90a").build();
}
