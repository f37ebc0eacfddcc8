# `make help` lists the targets. They install the programs that they lack: see docs/guides/development.md.

SHELL := bash -eu -o pipefail
.DEFAULT_GOAL := build

VERSION ?= 0.1.0
CLUSTERS ?= kubernetes,yarn
PACKAGES ?= ./...
TESTFLAGS ?=
BENCHFLAGS ?=
# A count, since Go 1.26 now and then fails a target when a duration runs out (golang/go#75804).
FUZZTIME ?= 100000x
# The first seed of test-histories, and how many histories of how many steps it plays on each cluster.
SEED ?= 1
HISTORIES ?= 2
STEPS ?= 40

PROVIDER := $(CURDIR)/.build/provider/terraform-provider-appdeploy
# Terraform and OpenTofu both look here without being told to.
PLUGIN_DIR = $(HOME)/.terraform.d/plugins/terraform.local/appdeploy/appdeploy/$(VERSION)/$(shell go env GOOS)_$(shell go env GOARCH)
PROGRAM := go run ./internal/test/cluster/cmd/program
GORELEASER = goreleaser=$$($(PROGRAM) goreleaser); "$$goreleaser"
# tfplugindocs empties its folder, and people write docs/guides, so it renders elsewhere.
TFPLUGINDOCS = rm -rf .build/docs; terraform=$$($(PROGRAM) terraform); PATH="$${terraform%/*}:$$PATH" CHECKPOINT_DISABLE=1 \
	go -C tools tool tfplugindocs generate --provider-dir=.. --provider-name=appdeploy --rendered-website-dir=.build/docs >/dev/null
EMBEDMD = go -C tools tool embedmd
GUIDES = $(abspath $(wildcard docs/guides/*.md))
# Acceptance tests mostly wait, so more of them run at once than there are cores. They yield to the clusters, which
# would otherwise fall behind until requests time out. Vetting is left to `make lint`.
GO_TEST := nice -n 10 go test -vet=off -count=1 -timeout=20m -p=3 -parallel=4
PURE_PACKAGES = $(shell go list ./... | grep -Ev '/internal/test/(acceptance|cluster|tfcli|demo|bench)')

export APPDEPLOY_TEST_PROVIDER := $(PROVIDER)
export RAPID_SEED ?= 1

.PHONY: help build install snapshot release fmt lint generate check-docs harness test testacc test-histories test-install test-race fault-sweep fuzz demo bench bench-quick bench-guide clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1 /p' GNUmakefile | while read -r name text; do printf '%-14s %s\n' "$$name" "$$text"; done

build: ## Build the provider into .build/provider
	go build -ldflags='-s -w -X main.version=$(VERSION)' -o "$(PROVIDER)" .

install: build ## Put the provider where Terraform and OpenTofu find it
	mkdir -p "$(PLUGIN_DIR)"
	install "$(PROVIDER)" "$(PLUGIN_DIR)/terraform-provider-appdeploy_v$(VERSION)"

snapshot: ## Build unsigned release archives for every platform into dist
	$(GORELEASER) release --snapshot --clean --skip=sign

# A commit can have several tags, as a release and its candidate do. The notes and GoReleaser must take the same one.
release: export GORELEASER_CURRENT_TAG ?= $(shell git -c versionsort.suffix=- tag --points-at HEAD --sort=-version:refname 'v*' | head -1)
release: ## Build, sign and publish the tagged release, with its notes from CHANGELOG.md (the release workflow runs this)
	@mkdir -p .build
	.github/release-notes.sh "$$GORELEASER_CURRENT_TAG" >.build/release-notes.md
	$(GORELEASER) release --clean --release-notes=.build/release-notes.md

fmt: ## Format the Go code and the examples
	gofmt -w .
	terraform=$$($(PROGRAM) terraform); "$$terraform" fmt -recursive examples

lint: ## Run go vet and golangci-lint on all code, tests included
	go vet ./...
	linter=$$($(PROGRAM) golangci-lint); "$$linter" run ./...

generate: ## Generate the reference pages in docs/, and the examples that the guides embed
	$(TFPLUGINDOCS)
	find docs -mindepth 1 -maxdepth 1 ! -name guides -exec rm -r {} +
	cp -r .build/docs/. docs
	@$(EMBEDMD) -w $(GUIDES)

check-docs: ## Fail if docs/ is not what `make generate` writes
	$(TFPLUGINDOCS)
	@diff -ru -x guides docs .build/docs && $(EMBEDMD) -d $(GUIDES) || { echo 'docs/ is out of date: run `make generate`'; exit 1; }

# Nothing can be fetched from inside the sandbox that the clusters run in.
harness: build
	@go mod download
	@go build -o .build/ ./internal/test/cluster/cmd/withclusters

test: harness ## Start the clusters and run the tests (narrow it with CLUSTERS, PACKAGES and TESTFLAGS)
	@$(PROGRAM) terraform oldest-terraform tofu helm conftest goreleaser kubernetes-provider spark flink $(if $(APPDEPLOY_TEST_FULL),spark3 flink2) helm-provider docker-registry >/dev/null
	GOGC=300 .build/withclusters $(CLUSTERS) -- $(GO_TEST) $(TESTFLAGS) $(PACKAGES)

testacc fault-sweep: export APPDEPLOY_TEST_FULL := 1
testacc fault-sweep: GO_TEST += -timeout=0

testacc: PACKAGES = ./internal/test/acceptance/...
testacc: test ## Run the acceptance tests alone, the long ones too

fault-sweep: PACKAGES = ./internal/test/acceptance/faults
fault-sweep: test ## Break every request of every operation, in every way

test-histories: export APPDEPLOY_HISTORY_SEED = $(SEED)
test-histories: export APPDEPLOY_HISTORY_STEPS = $(STEPS)
test-histories: ## Play long random histories, on the fake platform and then on each cluster (vary them with SEED)
	APPDEPLOY_HISTORY_COUNT=$$((250 * $(HISTORIES))) $(GO_TEST) -timeout=0 -run RandomHistories ./internal/provider
	APPDEPLOY_HISTORY_COUNT=$(HISTORIES) $(MAKE) test PACKAGES=./internal/test/acceptance/history TESTFLAGS='-timeout=0 $(TESTFLAGS)'

test-install: snapshot ## Run the README's example from a release archive and from a clone
	APPDEPLOY_TEST_INSTALL=1 $(MAKE) test CLUSTERS=kubernetes PACKAGES=./internal/test/acceptance/release TESTFLAGS='-run Readme $(TESTFLAGS)'

test-race: ## Run the tests that need no cluster under the race detector
	go test -race $(TESTFLAGS) $(PURE_PACKAGES)

fuzz: ## Run each fuzz target for FUZZTIME
	@grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' internal | while IFS=: read -r file declaration; do \
		echo "$${declaration#func } in $${file%/*}"; \
		go test -run='^$$' -fuzz="^$${declaration#func }\$$" -fuzztime=$(FUZZTIME) "./$${file%/*}"; \
	done

demo: harness ## Deploy, break and mend an app on each platform
	@go build -o .build/ ./internal/test/demo
	@.build/demo -install
	@$(if $(DEMO_KUBECONFIG),,.build/withclusters $(CLUSTERS) --) .build/demo -kubeconfig="$(DEMO_KUBECONFIG)" $(DEMOFLAGS)

bench: harness ## Measure the provider beside HashiCorp's and the floor, as Markdown
	@$(PROGRAM) terraform kubernetes-provider helm-provider spark flink >/dev/null
	@go build -o .build/ ./internal/test/bench
	@go build -ldflags='-s -w' -o .build/floor/terraform-provider-appdeploy ./internal/test/bench/floor
	@.build/withclusters $(CLUSTERS) -- .build/bench -floor="$(CURDIR)/.build/floor" $(BENCHFLAGS)

bench-quick: ## The main rows of the benchmark, in a few minutes
	@$(MAKE) --no-print-directory bench CLUSTERS=kubernetes BENCHFLAGS='-quick $(BENCHFLAGS)'

bench-guide: ## Run the whole benchmark, and write its tables into the performance guide
	@$(MAKE) --no-print-directory bench BENCHFLAGS='-write=docs/guides/performance.md $(BENCHFLAGS)'

clean: ## Remove what was built
	rm -rf .build dist
