extern "C" __device__ int innermost(int depth) {
    volatile int deeper = depth + 100;
    return deeper;
}
