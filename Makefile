.DEFAULT_GOAL := help
.PHONY: help install install-hooks cli smoke fmt lint typecheck precommit prepush-test test-unit test-e2e nightly-local test harbor packaging macos windows crashes soak fuzz bench dist api setup clean

# Debian installs nats-server here.
export PATH := $(PATH):/usr/sbin

# Only the checks of the pages need Node; no build does.
BIOME = npx --yes @biomejs/biome@2.6.11

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

install: ## Build kongming with every feature, and put it in ~/.cargo/bin
	cargo install --path . --locked

install-hooks: ## Run precommit and prepush-test from git
	git config core.hooksPath scripts/hooks

cli: ## Build unless a binary is there, set up a model if need be, and chat
	@./start.sh cli

smoke: ## Drive the binary through tool calls with a scripted model, then ask a real one if it is reachable
	@cargo test --locked --quiet --test binary smoke::the_binary -- --nocapture
	@cargo run --locked --quiet -- cli --workflow-smoke
	@if cargo run --locked --quiet -- doctor >/dev/null; then \
		echo "Asking the real model:"; cargo run --locked --quiet -- cli --smoke --subagent-smoke; \
	else \
		echo "No real model is reachable, so none was asked. ./start.sh sets one up."; \
	fi

fmt: ## Format the code
	cargo fmt
	$(BIOME) format --write web

lint: ## Check formatting, and run clippy and Biome on all code
	cargo fmt --check
	$(BIOME) ci web
	cargo clippy --locked --all-targets -- -D warnings

typecheck: ## Type-check the source
	cargo check --locked
	cargo check --locked --no-default-features
	cargo rustc --locked --no-default-features --lib --profile check -- --cfg fuzzing
	npx --yes -p typescript@7.1.2 tsc -p tsconfig.json

precommit: lint typecheck ## What a commit must pass

prepush-test: test ## What a push must pass

setup: ## Install the programs that the tests drive, if any are missing
	@scripts/setup

test-unit: setup ## Run the tests inside the library
	cargo test --locked --lib

test-e2e: setup ## Run the tests of the real binary
	cargo test --locked --test binary

test: setup ## Run all tests that need no model
	cargo test --locked

harbor: ## Lint and test the Harbor adapter (needs Python 3.12 or later, or micromamba)
	cargo test --locked --test binary --no-run
	evals/harbor/check "$${CARGO_TARGET_DIR:-target}/debug/kongming" "$${CARGO_TARGET_DIR:-target}/harbor"

packaging: ## Lint and test the packages, the installers and start.sh (needs Python 3.10 or later, and npm)
	cargo test --locked --test binary --no-run
	packaging/check "$${CARGO_TARGET_DIR:-target}/debug/kongming" "$${CARGO_TARGET_DIR:-target}/packaging/check"

macos: ## Type-check the source for macOS
	scripts/cross macos

windows: ## Lint and build for Windows, and test the main job under Wine
	scripts/cross windows

nightly-local: ## Test real models with your own keys, at a cost in tokens: make nightly-local PRESETS=deepseek,kimi
	PRESETS="$(PRESETS)" cargo test --locked --test binary live:: -- --ignored --nocapture

crashes: ## Kill the binary at 1,000 random moments, and check each time that nothing was lost
	CRASH_ROUNDS=1000 cargo test --locked --test binary crashes::a_kill -- --nocapture

soak: ## Run 10,000 steps with random faults, and check that nothing leaks (Linux)
	SOAK_STEPS=10000 cargo test --locked --test binary soak:: -- --nocapture

fuzz: ## Fuzz each parser for 150 seconds, or some: make fuzz ONLY="shell markdown" (needs a C++ compiler)
	fuzz/run $(ONLY)

bench: ## Measure the figures of docs/reference/performance.md, or one section: make bench ONLY=chat
	scripts/build-dist
	BENCH_BINARY="$$(realpath "$${CARGO_TARGET_DIR:-target}/dist/kongming")" \
		cargo bench --locked --profile dev --bench speed -- $(ONLY)

dist: ## Build the fastest binary, and pack archives, wheels, npm packages and installers into target/dist
	scripts/build-dist
	@packaging/pack --out "$${CARGO_TARGET_DIR:-target}/dist" "$${CARGO_TARGET_DIR:-target}/dist/kongming"

api: ## Generate web/openapi.yaml and web/types.d.ts from the Rust types
	UPDATE_API=1 cargo test --locked --lib the_generated_api_files_are_up_to_date

clean: ## Remove what was built
	cargo clean
