// To rebuild: nvcc -fatbin -rdc=true -arch=sm_90 fill.cu
extern "C" __global__ void fill(int *out, int value) { out[threadIdx.x] = value; }
