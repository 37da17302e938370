__device__ static unsigned rotate(unsigned x, int n) { return x << n | x >> (32 - n); }

__device__ static void quarter_round(unsigned *s, int a, int b, int c, int d) {
  s[a] += s[b], s[d] = rotate(s[d] ^ s[a], 16), s[c] += s[d], s[b] = rotate(s[b] ^ s[c], 12);
  s[a] += s[b], s[d] = rotate(s[d] ^ s[a], 8), s[c] += s[d], s[b] = rotate(s[b] ^ s[c], 7);
}

extern "C" __global__ void run(const unsigned *input, unsigned *output, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned state[16], hash = 0;
  for (int j = 0; j < 16; j++) state[j] = input[i] + j;
  for (int round = 0; round < 40; round++) {
    for (int j = 0; j < 4; j++) quarter_round(state, j, 4 + j, 8 + j, 12 + j);
    for (int j = 0; j < 4; j++) quarter_round(state, j, 4 + (j + 1) % 4, 8 + (j + 2) % 4, 12 + (j + 3) % 4);
  }
  for (unsigned word : state) hash ^= word;
  output[i] = hash;
}
