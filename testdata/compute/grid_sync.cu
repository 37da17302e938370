#include <cooperative_groups.h>

extern "C" __global__ void run(const float *input, float *output, unsigned rounds, int n) {
  auto grid = cooperative_groups::this_grid();
  int i = grid.thread_rank(), next = i + 1 == n ? 0 : i + 1;
  float *front = output, *back = output + n, x = input[i];
  for (unsigned round = 0; round < rounds; round++) {
    front[i] = x;
    grid.sync();
    x = (x + front[next]) * 0.5f;
    back[i] = x;
    grid.sync();
    x = (x + back[next]) * 0.5f;
  }
}
