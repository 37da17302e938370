// Summing the squares of a number's digits, again and again, ends at 1 or passes through 4.
__device__ bool is_happy(unsigned n) {
    while (n != 1 && n != 4) {
        unsigned sum = 0;
        for (; n > 0; n /= 10)
            sum += n % 10 * (n % 10);
        n = sum;
    }
    return n == 1;
}
