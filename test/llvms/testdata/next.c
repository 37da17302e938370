// For the clang of the next LLVM, whose bitcode has records that older ones lack.
float sinf(float);

struct sample {
  float angle;
  unsigned char tag[12];
};

static const struct sample samples[] = {{0.5f, "first"}, {1.5f, "second"}};

[[gnu::noinline]] static unsigned long describe(struct sample s) {
  switch (s.tag[0]) {
  case 'f':
    return 100 * sinf(s.angle);
  case 's':
    return 1000 * sinf(s.angle);
  default:
    return 0;
  }
}

[[clang::nvptx_kernel]] void next(unsigned long *p) {
  struct sample s;
  __builtin_memcpy(&s, &samples[p[0]], sizeof s);
  __atomic_fetch_add(&p[1], describe(s), __ATOMIC_SEQ_CST);
}
