extern "C" __device__ int innermost(int depth) {
    volatile int deeper = depth + 100;
    bool deep = depth > 0; // a type that Rust describes alike
    return deep ? deeper : 0;
}
