//! Nothing here names ptxlink: `ptxlink setup ~/ptxlink && NVCC=~/ptxlink/nvcc cargo run`

fn main() {
    cc::Build::new()
        .cuda(true)
        .flag("-arch=sm_80")
        .files(["src/happy.cu", "src/tally.cu"])
        .compile("kernels");
    println!("cargo::rerun-if-changed=src");
}
