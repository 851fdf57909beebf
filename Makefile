PYTHON ?= python3
export PYTHON

AGENT := agent/target/release/trustbench-agent
VENV := .venv/.installed
NODE_MODULES := frontend/node_modules/.installed
DASHBOARD := frontend/dist/index.html
DASHBOARD_SOURCES := $(shell find frontend -name node_modules -prune -o -name dist -prune \
	-o -name test-results -prune -o -type f -print 2>/dev/null)
# Each process has a PostgreSQL of its own, and takes whole files. TEST_PROCESSES=0 runs just one.
TEST_PROCESSES ?= auto
PYTEST := .venv/bin/pytest --quiet --numprocesses $(TEST_PROCESSES) --maxprocesses 4 \
	--dist loadfile --no-loadscope-reorder

.PHONY: help run build agent check test lint test-agent test-backend test-dashboard test-browser \
	test-quick test-system test-chips test-windows test-arm64 test-tools tpm-proxy dcap-mint fuzz \
	bench bench-overload generate format lock
.DELETE_ON_ERROR:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s%s\n", $$1, $$2 }' Makefile

run: build ## Start everything, measure this host and print the address (PORT=N, DATA=DIR)
	@test -w /dev/tpm0 -o -w /dev/tpmrm0 || scripts/apt-install swtpm:swtpm || true
	@exec .venv/bin/python -m trustbench.embedded.quickstart $(AGENT) \
		$(if $(PORT),--port "$(PORT)") $(if $(DATA),--data "$(DATA)")

build: $(VENV) $(DASHBOARD) agent ## Build the service, the dashboard and the agent

agent: ## Build the agent alone
	@scripts/check-toolchain rust
	agent/build-static.sh

check: $(VENV) $(NODE_MODULES) ## Linters, type checkers and the quick tests
	@$(MAKE) --no-print-directory --jobs 2 --output-sync lint test-quick test-dashboard

test: lint test-agent test-backend test-dashboard test-browser ## Linters, type checkers and tests

lint: $(VENV) $(NODE_MODULES) ## Linters and type checkers alone
	@scripts/check-toolchain rust
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache --no-logo
	cd frontend && npm run --silent lint && npm run --silent typecheck && npm run --silent api:check
	cd agent && cargo fmt --all --check
	cd agent && cargo clippy --locked --quiet --workspace --all-targets -- --deny warnings
	cd agent/fuzz && cargo fmt --check && CUSTOM_LIBFUZZER_PATH=./unlinked.a \
		cargo clippy --locked --quiet -- --deny warnings

test-agent: test-tools ## The agent's tests, against swtpm
	cd agent && cargo test --locked --quiet --workspace

test-backend: build test-tools tpm-proxy dcap-mint ## The service's tests, against PostgreSQL and Celery
	$(PYTEST)

test-quick: $(VENV)
	@scripts/apt-install swtpm:swtpm
	.venv/bin/pytest --quiet -m quick
	cd agent && cargo test --locked --quiet --workspace --lib --bins

test-dashboard: $(NODE_MODULES) ## The dashboard's unit tests
	cd frontend && npm test

test-browser: build test-tools tpm-proxy ## The whole stack, in Chromium
	cd frontend && npm run e2e

test-system: agent $(VENV) ## The agent in QEMU, against the kernel's TPM devices
	agent/system-test/run.sh $(AGENT)

test-chips: build test-tools tpm-proxy ## The agent and the service, on imitations of 32 real kinds of TPM
	cd agent && cargo test --locked --quiet --workspace --test tpm the_whole_wall -- --ignored
	TRUSTBENCH_ALL_CHIPS=1 .venv/bin/pytest --quiet backend/tests/trust/test_chips.py

test-windows: $(VENV) test-tools tpm-proxy ## The Windows agent, under wine (RELEASE=1)
	agent/cross/test.sh windows $(if $(RELEASE),--release)

test-arm64: $(VENV) test-tools tpm-proxy ## The arm64 agent, under qemu-user (RELEASE=1)
	agent/cross/test.sh arm64 $(if $(RELEASE),--release)

FUZZ_SECONDS ?= 60

fuzz: $(VENV) ## Fuzz the API and each parser (FUZZ_SECONDS=60)
	.venv/bin/uv pip install --quiet --python .venv atheris==3.0.0
	nice .venv/bin/pytest --quiet --capture=no backend/tests/fuzz/fuzz_api.py
	cd backend && for target in runs evidence certificates imports; do \
		nice ../.venv/bin/python -m tests.fuzz $$target -max_total_time=$(FUZZ_SECONDS) || exit; done
	nice agent/fuzz/run.sh -max_total_time=$(FUZZ_SECONDS)

bench: $(VENV) agent test-tools tpm-proxy ## Measure the service on synthetic databases (FLAGS="--runs 1000 10000")
	cd backend && ../.venv/bin/python -m benchmarks.service $(FLAGS)

bench-overload: $(VENV) ## Put an instance under each load that it must bear (FLAGS="locked_table")
	cd backend && ../.venv/bin/python -m benchmarks.overload $(FLAGS)

test-tools:
	@scripts/apt-install swtpm:swtpm swtpm_setup:swtpm-tools tpm2_getcap:tpm2-tools \
		openssl:openssl redis-check-rdb:redis-tools "$${TRUSTBENCH_CHROMIUM:-chromium}:chromium"

tpm-proxy:
	cd agent && cargo build --locked --quiet --package trustbench-tpm-testkit --bin tpm-proxy

dcap-mint:
	cd agent && cargo build --locked --quiet --package trustbench-dcap-mint

format: $(VENV) $(NODE_MODULES) ## Format all code
	.venv/bin/ruff format .
	cd frontend && npx biome check --write
	cd agent && cargo fmt --all
	cd agent/fuzz && cargo fmt

generate: $(VENV) ## Write the agent's table of references, and docs/generated, again
	.venv/bin/python scripts/generate_agent_table.py
	@$(MAKE) --no-print-directory agent
	.venv/bin/python scripts/generate_docs.py

LOCK := .venv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make lock" pyproject.toml

lock: ## Pin the Python dependencies again, after a change to pyproject.toml
	$(LOCK) --extra dev --output-file requirements-dev.txt
	$(LOCK) --constraints requirements-dev.txt --output-file requirements.txt

$(VENV): pyproject.toml requirements-dev.txt
	@scripts/check-toolchain python
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv
	.venv/bin/uv pip install --quiet --python .venv --compile-bytecode \
		--requirements requirements-dev.txt --editable .
	.venv/bin/python -m compileall -q backend/trustbench
	@touch $@

$(NODE_MODULES): frontend/package.json frontend/package-lock.json
	@scripts/check-toolchain node
	cd frontend && npm ci --no-audit --no-fund
	@touch $@

$(DASHBOARD): $(NODE_MODULES) $(DASHBOARD_SOURCES)
	cd frontend && npm run --silent build
