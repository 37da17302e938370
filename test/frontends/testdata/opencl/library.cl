#include "library.h"

global unsigned bias = 1000;

unsigned weigh(struct terms terms) {
  unsigned long sum = 0;
  for (int i = 0; i < 5; i++) sum += terms.values[i] * terms.weight;
  return sum;
}

unsigned weigh_alias(struct terms terms) __attribute__((alias("weigh")));
