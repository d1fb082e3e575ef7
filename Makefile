# Each target sets itself up on a fresh clone. ARGS goes to the program: make playground ARGS=--embedded

export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/conda/bin:$(PATH):/usr/sbin:/sbin
TSX := node --import tsx
INSTALLED := node_modules/.package-lock.json
CORE_TESTS := test/model test/mappers test/strategies test/core test/peers/core test/architecture.test.ts

.PHONY: help playground test test-core interop simulate lint bench build programs released clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

playground: build ## Run three clusters on this machine
	@exec $(TSX) local-playground/main.ts $(ARGS)

test: build programs released ## Run the tests, and list what had to be skipped
	@npx vitest run --reporter=default --reporter=./test/support/skip-reporter.ts $(ARGS)

test-core: $(INSTALLED) ## Test the pure core alone, in seconds
	@npx vitest run --project shared --exclude test/mappers/real-crds.test.ts $(CORE_TESTS) $(ARGS)

interop: build programs ## Test beside real k8gb, k8gb-lite, k8s_crd and ExternalDNS, taken from PATH
	@local-playground/lab/isolated.sh npx vitest run --config vitest.interop.config.ts $(ARGS)

simulate: $(INSTALLED) ## Play many simulated histories: ARGS='--first 1 --count 10000 --processes 2'
	@exec $(TSX) test/simulation/main.ts $(ARGS)

lint: $(INSTALLED) ## Check format, lint rules and types
	npm run --silent lint
	npm run --silent typecheck

bench: build programs ## Run the benchmarks
	@exec $(TSX) bench/main.ts $(ARGS)

build: $(INSTALLED) ## Compile src/ into dist/
	@echo 'Building'
	@npm run --silent build

programs: $(INSTALLED)
	@$(TSX) scripts/install-programs.ts

released: $(INSTALLED)
	@$(TSX) scripts/build-release.ts

clean: ## Remove what the other targets made
	rm -rf dist node_modules .tools .playground

$(INSTALLED): package-lock.json
	@node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 100 + minor < 2019 ? 1 : 0)' \
		|| { echo 'gslb-lite needs Node.js 20.19 or later' >&2; exit 1; }
	@echo 'Installing npm packages'
	@npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
