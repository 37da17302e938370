CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ptxlink-dev
TEST_TOOLS := rust cuda llvm host arm old-rust crates

export CGO_ENABLED := 0

.PHONY: build demo test lint bench bench-device-link gpu-tests dist clean

# Build build/ptxlink.
build:
	go build -trimpath -ldflags=-s -o build/ptxlink ./cmd/ptxlink

# Link the cargo example.
demo: build
	scripts/demo

# Run the tests. Outside CI, those whose tools cannot be installed skip.
test:
	scripts/setup $(TEST_TOOLS) || test -z "$$CI"
	go test -timeout 40m ./...

lint:
	scripts/setup lint
	go vet ./...
	PATH="$(CACHE)/lint/bin:$$PATH" golangci-lint run ./...
	GOOS=darwin go build ./cmd/ptxlink/... ./link/...
	GOOS=windows go build ./cmd/ptxlink/... ./link/...

# Time ptxlink beside its peers. For the options: make bench BENCH=-help
bench:
	scripts/setup rust cuda llvm crates
	go run ./bench $(BENCH)
	test -n "$(BENCH)" || $(MAKE) bench-device-link

# Time the device link beside nvcc -dlink.
bench-device-link:
	scripts/setup cuda host
	go run ./bench/devicelink

# Pack the GPU tests and benchmarks for a machine that has a GPU but no Go or Rust.
gpu-tests:
	scripts/setup $(TEST_TOOLS)
	scripts/pack-gpu-tests build/gpu-tests.tar.xz

# Build the release archives and their checksums in dist/.
dist:
	scripts/dist

clean:
	rm -rf build dist examples/*/target
