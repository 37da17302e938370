#pragma once

// The sum of n's divisors, without n itself.
__device__ unsigned divisor_sum(unsigned n);
