# make && ./integrate
#
# If clang does not find the toolkit: make CUDAFLAGS=--cuda-path=/path/to/cuda
CLANG ?= clang++
CUDA_ARCH ?= sm_90

integrate: libintegrate.a
	$(CC) $< $(shell cat link-flags) -o $@

# The objects, and the device link that they need, in one archive.
libintegrate.a: main.o polynomial.o
	ptxlink --emit staticlib $^ -o $@ --print-link-flags > link-flags

%.o: %.cu polynomial.cuh
	$(CLANG) -O2 -fPIC -fgpu-rdc --offload-arch=$(CUDA_ARCH) $(CUDAFLAGS) -c $< -o $@

.PHONY: clean
clean:
	rm -f integrate libintegrate.a link-flags *.o
