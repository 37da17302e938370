// Calls a function that another language or a bare cubin defines. Prints 21.
extern "C" __device__ unsigned gcd(unsigned a, unsigned b);

__device__ unsigned answer;

__global__ void find_gcd(unsigned a, unsigned b) { answer = gcd(a, b); }

int main() {
    unsigned result;
    find_gcd<<<1, 1>>>(1071, 462);
    check(cudaGetLastError());
    check(cudaMemcpyFromSymbol(&result, answer, sizeof result));
    std::printf("%u\n", result);
}
