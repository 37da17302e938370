struct terms {
  unsigned values[5];
  unsigned long weight;
};

unsigned weigh(struct terms terms);
unsigned weigh_alias(struct terms terms);
