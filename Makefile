CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ptxlink-dev
TEST_TOOLS := rust cuda other-cudas llvm other-llvms front-ends host builders bazels arm old-rust crates python
CONCURRENT := ./link ./internal/diag ./internal/pipeline/... ./internal/passes/... ./internal/runtime/... ./fatbin ./ptx ./internal/format/llvmir ./internal/tools/llvm ./internal/support/outfile ./internal/tools/cache ./internal/tools/tool

# The packages in test/ that make check runs. The others drive whole builds, which take minutes.
QUICK := assemble|cases|generated|manual|punning

export CGO_ENABLED := 0
# The command, the tests and the linter then share what Go has compiled.
export GOFLAGS += -trimpath

.PHONY: seeds build demo check test passes race lint lint-sources api bench bench-device-link bench-loop gpu-tests dist clean

# Build build/ptxlink.
build:
	go build -trimpath -ldflags=-s -o build/ptxlink ./cmd/ptxlink

# Build the Rust examples, and run them if there is a GPU.
demo: build
	scripts/demo

# Lint, and run the tests that catch most mistakes, in about a minute.
check: lint-sources build/crates.checked
	scripts/setup rust cuda llvm other-llvms host
	go test -short -vet=off $$(go list ./... | grep -Ev '/(test|bench)(/|$$)'; go list ./test/... | grep -E '/($(QUICK))$$')

# The crates' own tests do not use the linker, so make check repeats them only when a crate changes.
build/crates.checked: $(shell find crates -name target -prune -o -name Cargo.lock -o -type f -print)
	scripts/setup rust host
	scripts/lint-rust crates/*/Cargo.toml
	touch $@

# Run all the tests. Outside CI, those whose tools cannot be installed skip.
test:
	scripts/setup $(TEST_TOOLS) || test -z "$$CI"
	go test -count=1 -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) -timeout 60m ./...

# Turn off each pass in turn, and check that its case then fails. This needs no GPU.
passes:
	scripts/setup rust cuda llvm other-llvms host
	go test ./test/cases -v -run TestEachPassIsNeeded

# Run the tests of concurrent code under the race detector, which needs cgo, and then
# whole links in many units. Without GORACE, each process would wait a second to exit.
race: export CGO_ENABLED := 1
race: export GORACE := atexit_sleep_ms=0
race:
	scripts/setup rust cuda llvm other-llvms host
	go test -race $(CONCURRENT)
	go build -race -o build/ptxlink-race ./cmd/ptxlink
	PTXLINK_TEST_BINARY=$(CURDIR)/build/ptxlink-race go test -race -count=1 ./test/frontends -run 'Links/^c(uda)?$$//max'

# Link generated programs, and run them if there is a GPU: make seeds SEEDS=100-350
seeds:
	scripts/setup rust cuda other-llvms
	go test ./test/generated -v -timeout 0 -seeds $(or $(SEEDS),1-50)

# Check the Go, the Rust and the Python, and run the crates' tests and the examples in their docs.
lint: build lint-sources
	scripts/setup rust cuda crates host
	scripts/lint-rust
	go vet ./...
	GOOS=darwin go build ./cmd/ptxlink/... ./link/...
	GOOS=windows go build ./cmd/ptxlink/... ./link/...

# Check the Go and the Python. golangci-lint includes go vet.
lint-sources:
	scripts/setup lint python
	"$(CACHE)/python/bin/ruff" check --no-cache .
	"$(CACHE)/python/bin/ruff" format --no-cache --check .
	"$(CACHE)/python/bin/mypy" --cache-dir build/mypy
	PATH="$(CACHE)/lint/bin:$$PATH" golangci-lint run ./...

# Check that no name which a release's manual shows is gone.
api:
	scripts/setup rust host
	scripts/check-api

# Time ptxlink beside its peers. For the options: make bench BENCH=-help
bench:
	scripts/setup rust cuda llvm crates $(if $(findstring -llvm,$(filter -%,$(BENCH))),other-llvms)
	go run ./bench $(BENCH)
	test -n "$(BENCH)" || $(MAKE) -j1 bench-device-link bench-loop

# Time the device link beside nvcc -dlink.
bench-device-link:
	scripts/setup cuda host
	go run ./bench/devicelink

# Time cargo run after an edit to a kernel, beside nvcc in a build.rs.
bench-loop:
	scripts/setup rust cuda host
	go run ./bench/loop

# Pack the GPU tests and benchmarks for a machine that has a GPU but no Go or Rust.
gpu-tests:
	scripts/setup $(TEST_TOOLS)
	scripts/pack-gpu-tests build/gpu-tests.tar.xz

# Build the release archives, the wheels and their checksums in dist/.
dist:
	scripts/setup python
	scripts/dist

clean:
	rm -rf build dist crates/*/target examples/*/target examples/*/kernels/target examples/mixed/physics/target
