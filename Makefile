VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/agentchat-go/agentchat/internal/version.release=$(VERSION)
SYSTEMS := linux darwin windows

LINT_VERSION := v2.16.0
LINT := bin/lint-$(LINT_VERSION)/golangci-lint

WEB_LINT := .ci/web-lint/node_modules

.PHONY: build install run docs test race integration upgrade soak fuzz bench lint lint-web cross dist clean

build:
	@CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/agentchat

install:
	CGO_ENABLED=0 go install -ldflags '$(LDFLAGS)' ./cmd/agentchat

# A relay, an agent and its first message, all inside .demo, which starts empty each time.
run: build
	@rm -rf .demo
	@AGENTCHAT_RELAY_DATA=.demo/relay AGENTCHAT_LOCK_DIR=.demo/locks AGENTCHAT_API_KEY= AGENTCHAT_RELAY_DB= \
		exec bin/agentchat --home .demo/agent listen --local --show-output --run examples/echo-agent

docs:
	go test ./cmd/agentchat -run TestTheCommandPage -update

# Without cgo, as the binary ships, so the tests and the binary that they run are compiled only once.
test:
	CGO_ENABLED=0 go test ./...

# The tests of cmd/agentchat only drive the binary, which the race detector cannot see into. Vetting is left to lint.
race:
	go test -race -short -vet=off $$(go list ./... | grep -v /cmd/agentchat)

# Needs the programs that the scripts in .ci/tools install. A missing one is a failure.
# The coding agents keep every core busy, so they go last. CI lints beside the others, which mostly wait.
integration:
	CGO_ENABLED=0 go test -tags integration -count=1 -p 1 -timeout 30m \
		$$(go list -tags integration ./internal/integration/... | grep -v /agents) ./internal/integration/agents

# Builds the first release from git's history, which a clone may lack. It needs systemd and PostgreSQL as integration does.
upgrade:
	CGO_ENABLED=0 go test -tags integration,upgrade -count=1 ./internal/integration/upgrade

# The long forms of the simulation and the soak. Another SEED gives other faults.
SEED ?= 1
WAKES ?= 1000000
# The simulation keeps its files in memory and seldom collects garbage, or most of its time would go to those.
soak:
	go test -C listener -tags soak -exec 'env TMPDIR=/dev/shm GOGC=1000' -timeout 60m -run ManyFaultedWakes -wakes $(WAKES) -seed $(SEED)
	go test -tags integration -count=1 -v -parallel 1 -timeout 60m ./internal/integration/soak -full -seed $(SEED)

# The tests run only each target's seeds. Left to its default, shrinking one new input can take all of FUZZTIME.
FUZZTIME ?= 20s
fuzz:
	@git grep -Eo '^func Fuzz[A-Za-z]+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		echo "$$target"; go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$${file%/*}" || exit 1; \
	done

bench:
	CGO_ENABLED=0 go test -tags bench -run '^$$' -bench . -benchtime 1x -p 1 -timeout 60m ./internal/bench/...
	CGO_ENABLED=0 go test -tags integration -run '^$$' -bench . -benchtime 1x ./internal/integration/agents

lint: $(LINT) lint-web
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "run gofmt on: $$unformatted"; exit 1; }
	go mod tidy -diff
	for os in $(SYSTEMS); do \
		GOOS=$$os CGO_ENABLED=0 go vet -tags integration,upgrade,soak,bench ./... && \
		GOOS=$$os CGO_ENABLED=0 $(LINT) run || exit 1; \
	done

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint-web: $(WEB_LINT)
	NODE_PATH=$(abspath $(WEB_LINT)) $(WEB_LINT)/.bin/eslint --max-warnings 0 relay/dashboard/web
	$(WEB_LINT)/.bin/tsc --checkJs -p relay/dashboard
	NODE_PATH=$(abspath $(WEB_LINT)) $(WEB_LINT)/.bin/eslint --max-warnings 0 -c relay/dashboard/eslint.config.cjs presets/opencode/plugin.js
	$(WEB_LINT)/.bin/tsc --checkJs -p presets/opencode

$(WEB_LINT): .ci/web-lint/package-lock.json
	npm ci --prefix $(@D) --no-audit --no-fund --ignore-scripts --loglevel error

cross:
	for os in $(SYSTEMS); do GOOS=$$os CGO_ENABLED=0 go build ./... || exit 1; done

TARGETS ?= $(foreach os,$(SYSTEMS),$(os)/amd64 $(os)/arm64)
DIST ?= dist
dist:
	VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' .ci/dist '$(DIST)' $(TARGETS)

clean:
	rm -rf bin dist .demo
