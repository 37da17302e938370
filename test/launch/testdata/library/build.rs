fn main() {
    ptxlink_build::build(".");
}
