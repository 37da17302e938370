#include <nvfunctional>

struct Tally { long sum; int calls; };

struct Shape {
    __device__ virtual ~Shape();
    __device__ virtual void add_area(Tally &t) const = 0;
};
struct Named {
    __device__ virtual int letter(int at) const = 0;
};

__device__ Shape *make_shape(int kind, long side);
__device__ const Named *as_named(const Shape *square);
__device__ long twice(const nvstd::function<long(long, long)> &f, long x);
__device__ long block_sum(long *shared, long own);
extern __device__ int destroyed;
extern __device__ long (*operations[2])(long, long, long);
