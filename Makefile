# Only Go and make are needed. `make lint` fetches the linter on first use.

LINTER  ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
RACE    ?= ./...
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BUILD   := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/cachecast/cachecast/internal/cli.version=$(VERSION)"
TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
FUZZTIME ?= 30s

# Property tests draw the same cases on every run; RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
export RAPID_CHECKS ?= 50

.PHONY: build test race lint bench fuzz dist clean

build: ## bin/cachecast
	$(BUILD) -o bin/ ./cmd/cachecast

test: ## `make lint` runs go vet
	go test -vet=off ./...

race: ## needs a C compiler. By default the detector sleeps a second as each process ends
	GORACE=atexit_sleep_ms=0 go test -race -short -vet=off $(RACE)

lint:
	go vet ./...
	go mod tidy -diff
	$(LINTER) run

bench: ## the table of docs/performance.md; BENCH passes flags, such as "-only agent"
	go run ./bench $(BENCH)

fuzz: ## every fuzz target, for FUZZTIME each
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

dist: ## an archive with a static binary for each of TARGETS, and their checksums; needs tar and zip
	rm -rf dist
	@set -e; for target in $(TARGETS); do \
		name=cachecast-$(VERSION)-$$(echo $$target | tr / -); \
		export GOOS=$${target%/*} GOARCH=$${target#*/}; \
		echo $$name; \
		$(BUILD) -o dist/$$name/ ./cmd/cachecast; \
		cp -R README.md CHANGELOG.md THIRD_PARTY.md docs examples dist/$$name/; \
		scripts/licenses.sh > dist/$$name/LICENSES.txt; \
		if [ $$GOOS = windows ]; then (cd dist && zip -qrX $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) cachecast-* > SHA256SUMS

clean:
	rm -rf bin dist
