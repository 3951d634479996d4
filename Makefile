CARGO ?= cargo
WASM := wasm32-unknown-unknown
BUILD := $(or $(CARGO_TARGET_DIR),target)
PROFILE ?= release
COMMAND := $(BUILD)/$(PROFILE:dev=debug)/jwt-split
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
HOST := $(shell rustc --print host-tuple)
ARCHIVE = jwt-split-$(VERSION)-$(HOST)
# The native module is also built for the other of the two architectures that Istio runs on.
CROSS_CPU := $(if $(filter aarch64-%,$(HOST)),x86_64,aarch64)
CROSS := $(CROSS_CPU)-unknown-linux-gnu
CROSS_MODULE := libjwt_split-$(CROSS_CPU).so
MODULES := egress.wasm ingress.wasm libjwt_split.so $(CROSS_MODULE)
export JWT_SPLIT_BASELINE := $(abspath $(BUILD))/baseline
# The benchmarks have no tests, and take long to build.
TEST := $(CARGO) test --locked --workspace --exclude jwt-split-bench --no-fail-fast
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/fuzz_targets/*.rs)))
FUZZ_SECONDS ?= 300
# For all that ships inside Envoy: the filters, and each crate of this workspace that they use.
CANNOT_PANIC := -D warnings $(addprefix -Dclippy::,expect_used indexing_slicing panic unreachable unwrap_used)

.PHONY: help demo test test-ci test-matrix test-istiod lint dist modules cross-module schemas bench soak fuzz baseline command envoy istio-programs wasm-target

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 15

demo: envoy ## Send gRPC calls through two real Envoys and count the bytes
	$(COMMAND) demo

test: wasm-target ## Run the tests that need no reference data or further tools, on real Envoy too
	$(TEST) -- --skip istiod:: --skip ::matrix:: $(TEST_FLAGS)
	@printf '\nSkipped: the older Envoys, and some tests in each of these files.\n'
	@grep -r --include='*.rs' --exclude-dir=target '^ *#\[ignore = ' * \
		| sed 's/^\([^:]*\):.*"\(.*\)".*/  \1\t\2/' | sort -u | expand -t 42
	@echo 'docs/development.md says how to run those.'

test-ci: wasm-target ## Run all that needs no Istio on the newest Envoy, and one test on each older one
	$(TEST) -- --include-ignored --skip istiod:: --skip _1_39 --skip _1_36 $(TEST_FLAGS)
	$(TEST) --test e2e -- starts_plain_then_compresses_and_leaves_no_trace

test-matrix: wasm-target ## Run the end-to-end tests in the other set-ups, on the older Envoys too
	$(TEST) --test e2e -- ::matrix:: $(TEST_FLAGS)

lint: wasm-target ## Check the Rust code's format, lints and docs
	for manifest in Cargo.toml tests/fuzz/Cargo.toml; do \
		$(CARGO) fmt --manifest-path $$manifest --all --check || exit; \
		$(CARGO) clippy --manifest-path $$manifest --locked --workspace --all-targets -- -D warnings || exit; \
	done
	$(CARGO) clippy --locked --target $(WASM) --all-targets --package jwt-split-core -- -D warnings
	$(CARGO) clippy --locked --target $(WASM) --package jwt-split-egress --package jwt-split-ingress -- $(CANNOT_PANIC)
	$(CARGO) clippy --locked --package jwt-split-native -- $(CANNOT_PANIC)
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --locked --no-deps --package jwt-split-core --package jwt-split-tonic

# The first line builds the command, with the dependencies that the tests are built with.
test-istiod: istio-programs baseline ## Follow the docs under the istiod in ISTIO_BIN; needs root and ISTIO_SOURCE
	$(TEST) --test commands --no-run
	PATH="$(abspath $(BUILD))/debug:$$PATH" ISTIO_BIN="$(abspath $(ISTIO_BIN))" ISTIO_SOURCE="$(abspath $(ISTIO_SOURCE))" \
		$(TEST) --test istio -- --ignored --show-output istiod::$(ONLY)

dist: cross-module images command ## Write the command, the modules, their images and a release archive to dist/
	install $(COMMAND) dist/
	release/describe.py dist
	tar --create --gzip --file dist/$(ARCHIVE).tar.gz --owner=0 --group=0 --sort=name \
		--transform 's,^dist/\(jwt-split$$\|sbom\|licenses\),\1,S;s,^,$(ARCHIVE)/,S' \
		$(addprefix dist/,jwt-split $(MODULES) images sbom licenses) \
		CHANGELOG.md LICENSE README.md SECURITY.md docs envoy istio
	cd dist && sha256sum $(ARCHIVE).tar.gz $(MODULES) > SHA256SUMS

modules: wasm-target ## Write the modules to dist/
	$(CARGO) run --locked --profile $(PROFILE) --package jwt-split-modules --bin write-modules -- dist

cross-module: ## Write the native module for the other architecture to dist/; needs its gcc
	@test -d "$$(rustc --print target-libdir --target $(CROSS))" || rustup target add $(CROSS)
	RUSTFLAGS="-C linker=$(CROSS_CPU)-linux-gnu-gcc --remap-path-prefix=$${CARGO_HOME:-$$HOME/.cargo}=/cargo" \
		$(CARGO) build --locked --profile native --target $(CROSS) --package jwt-split-native
	install -D $(BUILD)/$(CROSS)/native/libjwt_split_native.so dist/$(CROSS_MODULE)

schemas: ## Write the configuration's JSON Schema, and copy it into the chart's; needs jq
	$(CARGO) run --locked --quiet --package jwt-split -- check --schema > $(BUILD)/schema.json
	cp $(BUILD)/schema.json istio/config.schema.json
	jq --sort-keys 'input as $$config | ."$$defs" = $$config."$$defs" | .properties.config.properties = $$config.properties' \
		istio/chart/values.schema.json istio/config.schema.json > $(BUILD)/schema.json
	cp $(BUILD)/schema.json istio/chart/values.schema.json

bench: envoy ## Run the published benchmarks, or only PARTS="mesh secured"
	$(CARGO) run --locked --release --package jwt-split-bench -- $(PARTS) $(BENCH_FLAGS)

soak: wasm-target ## Send a million distinct tokens on a million connections, watching memory
	$(CARGO) run --locked --package jwt-split-tests --bin soak -- $(SOAK_FLAGS)

fuzz: ## Run each fuzz target for FUZZ_SECONDS; needs nightly Rust and cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
		$(CARGO) +nightly fuzz run --fuzz-dir tests/fuzz --sanitizer none --debug-assertions $$target -- \
			-dict=tests/fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

baseline: wasm-target
	.ci/build-baseline $(JWT_SPLIT_BASELINE)

command: wasm-target
	$(CARGO) build --locked --profile $(PROFILE) --package jwt-split

envoy: command
	test -n "$$ENVOY" || $(COMMAND) setup

istio-programs:
	@test -x "$(ISTIO_BIN)/pilot-discovery" -a -x "$(ISTIO_BIN)/pilot-agent" \
		|| { echo 'ISTIO_BIN must name a folder with pilot-discovery and pilot-agent' >&2; exit 1; }

wasm-target:
	@test -d "$$(rustc --print target-libdir --target $(WASM))" || rustup target add $(WASM)

include istio/images.mk
