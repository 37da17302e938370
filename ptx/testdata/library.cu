// Functions to call across modules, with every shape that inlining has to handle.
#define API extern "C" __device__ __noinline__

struct Mixed { unsigned char tag; short small; float ratio; double big; };
struct Row { int cell[8]; };

static __device__ int calls;
static __device__ __noinline__ int helper(int x) { return x * 3 + 1; }

API int clamp_steps(int x) {
    if (x < 0) return -1;
    int steps = 0;
    for (; x > 1 && steps < 50; steps++) x = x % 2 ? helper(x) : x / 2;
    return steps;
}

API Mixed blend(Mixed m, signed char delta) {
    m.tag += delta;
    m.small -= delta;
    m.ratio *= 2;
    m.big += clamp_steps(m.small);
    return m;
}

API int pick(Row row, int i) { return row.cell[i & 7]; }

// The calls of one block share this variable, however many places call it.
API int swap_shared(int x) {
    __shared__ int last[64];
    int old = last[threadIdx.x];
    last[threadIdx.x] = x;
    return old;
}

API int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

API int unused(int x) { return helper(x) + atomicAdd(&calls, 1); }
