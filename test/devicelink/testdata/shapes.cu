__device__ int destroyed;
__device__ Shape::~Shape() { atomicAdd(&destroyed, 1); }

namespace {
struct Strip : Shape {
    long side;
    __device__ Strip(long side) : side(side) {}
    __device__ void add_area(Tally &t) const override { t.sum += 2 * side, t.calls++; }
};
struct Square : Shape, Named {
    long side;
    __device__ Square(long side) : side(side) {}
    __device__ void add_area(Tally &t) const override { t.sum += side * side, t.calls++; }
    __device__ int letter(int at) const override { return "square"[at] + side; }
};
}

__device__ Shape *make_shape(int kind, long side) { return kind ? static_cast<Shape *>(new Square(side)) : new Strip(side); }
__device__ const Named *as_named(const Shape *square) { return static_cast<const Square *>(square); }
__device__ long twice(const nvstd::function<long(long, long)> &f, long x) { return f(f(x, 1), 2); }

__device__ long block_sum(long *shared, long own) {
    if (threadIdx.x == 0) *shared = 0;
    __syncthreads();
    atomicAdd((unsigned long long *)shared, own);
    __syncthreads();
    return *shared;
}

static __device__ long sum3(long a, long b, long c) { return a + b + c; }
static __device__ long product3(long a, long b, long c) { return a * b * c; }
__device__ long (*operations[2])(long, long, long) = {sum3, product3};
