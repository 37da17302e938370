extern "C" __global__ void run(unsigned *counts, int side, unsigned limit) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  float step = 3.0f / side, cr = x * step - 2, ci = y * step - 1.5f, re = 0, im = 0;
  unsigned count = 0;
  while (count < limit && re * re + im * im <= 4) {
    float next = re * re - im * im + cr;
    im = 2 * re * im + ci;
    re = next;
    count++;
  }
  counts[y * side + x] = count;
}
