# Every target installs what it lacks and says so. See docs/contributing.md.

export PATH := $(CURDIR)/.tools/bin:$(PATH)

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unversioned)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: help build demo test test-dumps test-validator lint soak dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build a4, api, worker and indexer into bin/
	@scripts/install.sh go
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

demo: build ## Watch an agent trade, be refused and withdraw on a local chain
	@scripts/install.sh stack
	@bin/a4 demo

test: ## Run the linters, then every test under the race detector
	@scripts/test.sh

test-dumps: ## Run the tests on Jupiter and Lighthouse, whose dumps are in the folder DUMPS
	@scripts/install.sh go stack
	@scripts/test-dumps.sh "$(or $(DUMPS),$(PADDOCK_DUMPS))"

test-validator: ## Run the suite against solana-test-validator from the PATH, in both consensus modes
	@scripts/install.sh go stack
	@scripts/test-validator.sh

lint: ## Run golangci-lint, go vet, ESLint, tsc, Ruff and mypy
	@scripts/install.sh go npm python golangci-lint
	@scripts/lint.sh

soak: build ## Run the long tests: random faults, and a hostile schedule
	@scripts/install.sh stack
	go test -tags soak -run TestSoak -count=1 -timeout 0 -v ./e2e/faults
	go test -tags soak -run TestSoak -count=1 -timeout 0 -v ./e2e/schedule

dist: ## Build release archives and their checksums into dist/
	@scripts/install.sh go
	@scripts/dist.sh "$(VERSION)" $(PLATFORMS)

clean: ## Remove what the other targets built or installed in this folder
	rm -rf bin dist .tools node_modules
