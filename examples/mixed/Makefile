# make && ./orbits
CUDA_ARCH ?= sm_90

orbits: main.o physics.o
	flags=$$(ptxlink $^ -o liborbits.a --print-link-flags) && $(CXX) liborbits.a $$flags -o $@

main.o: main.cu physics.rs.h
	nvcc -arch=$(CUDA_ARCH) -dc $< -o $@

# This always runs, and replaces a file only if it differs.
physics.o: FORCE
	ptxlink crate physics --arch $(CUDA_ARCH) -o $@ --header physics.rs.h -- --fmad=true
physics.rs.h: physics.o ;

.PHONY: FORCE clean
clean:
	rm -rf orbits liborbits.a *.o physics.rs.h physics/target
