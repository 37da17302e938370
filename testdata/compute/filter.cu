constexpr int RADIUS = 3, SIDE = 7;

__constant__ float WEIGHTS[SIDE * SIDE];

extern "C" __global__ void run(const float *image, float *output, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int dy = -RADIUS; dy <= RADIUS; dy++)
    for (int dx = -RADIUS; dx <= RADIUS; dx++) {
      int row = min(max(y + dy, 0), height - 1), column = min(max(x + dx, 0), width - 1);
      sum += WEIGHTS[(dy + RADIUS) * SIDE + dx + RADIUS] * image[row * width + column];
    }
  output[y * width + x] = sum;
}
