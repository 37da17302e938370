#include "divisors.cuh"

__device__ unsigned divisor_sum(unsigned n) {
    unsigned sum = n > 1;
    for (unsigned d = 2; d * d <= n; d++)
        if (n % d == 0)
            sum += d * d == n ? d : d + n / d;
    return sum;
}
