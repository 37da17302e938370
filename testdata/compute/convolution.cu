constexpr int SIDE = 7;

__constant__ float WEIGHTS[SIDE][SIDE];

extern "C" __global__ void run(const float *image, float *output, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x + SIDE > width || y + SIDE > height) return;
  float sum = 0;
  for (int dy = 0; dy < SIDE; dy++)
    for (int dx = 0; dx < SIDE; dx++) sum += WEIGHTS[dy][dx] * image[(y + dy) * width + x + dx];
  output[y * width + x] = sum;
}
