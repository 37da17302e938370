fn main() {
    ptxlink_build::Builder::new(".").arch("sm_90a").build();
}
