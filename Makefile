CARGO ?= cargo
WASM := wasm32-unknown-unknown
BUILD := $(or $(CARGO_TARGET_DIR),target)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ARCHIVE = jwt-split-$(VERSION)-$(shell rustc --print host-tuple)
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/fuzz_targets/*.rs)))
FUZZ_SECONDS ?= 300

.PHONY: help demo test dist modules bench soak fuzz command envoy wasm-target

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 10

demo: envoy ## Send gRPC calls through two real Envoys and count the bytes
	$(BUILD)/release/jwt-split demo

test: wasm-target ## Run the tests, on real Envoy too
	$(CARGO) test --locked --workspace --no-fail-fast $(if $(TEST_FLAGS),-- $(TEST_FLAGS))

dist: modules command ## Write the command, both modules and a release archive to dist/
	install $(BUILD)/release/jwt-split dist/
	tar --create --gzip --file dist/$(ARCHIVE).tar.gz --owner=0 --group=0 --sort=name \
		--transform 's,^dist/jwt-split$$,jwt-split,;s,^,$(ARCHIVE)/,' \
		dist/jwt-split dist/egress.wasm dist/ingress.wasm LICENSE README.md docs envoy istio
	cd dist && sha256sum $(ARCHIVE).tar.gz egress.wasm ingress.wasm > SHA256SUMS

modules: wasm-target ## Write the modules to dist/
	$(CARGO) run --locked --release --package jwt-split-modules --bin write-modules -- dist

bench: envoy ## Run the benchmarks, or only PARTS="cpu latency"
	$(CARGO) build --locked --profile wasm --target $(WASM) --package jwt-split-reference
	$(CARGO) run --locked --release --package jwt-split-bench -- $(PARTS) $(BENCH_FLAGS) \
		--reference $(BUILD)/$(WASM)/wasm/jwt_split_reference.wasm

soak: wasm-target ## Send a million distinct tokens to 10,000 destinations, watching memory
	$(CARGO) run --locked --package jwt-split-tests --bin soak

fuzz: ## Run each fuzz target for FUZZ_SECONDS; needs nightly Rust and cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
		$(CARGO) +nightly fuzz run --fuzz-dir tests/fuzz --sanitizer none --debug-assertions $$target -- \
			-dict=tests/fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

command: wasm-target
	$(CARGO) build --locked --release --package jwt-split

envoy: command
	test -n "$$ENVOY" || $(BUILD)/release/jwt-split setup

wasm-target:
	@test -d "$$(rustc --print target-libdir --target $(WASM))" || rustup target add $(WASM)

include istio/images.mk
