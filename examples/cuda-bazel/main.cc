#include <cstdio>

#include "search.h"

int main() {
    unsigned pairs;
    if (const char *error = count_amicable(1000000, &pairs)) {
        std::fprintf(stderr, "CUDA: %s\n", error);
        return 1;
    }
    std::printf("%u amicable pairs start below a million\n", pairs);
}
