# Every target sets up what it needs, in .venv. All that a machine must bring is Python 3.11 to 3.14.
PYTHON ?= python3
UV := $(shell command -v uv || echo $(CURDIR)/.tools/bin/uv)
INSTALL := "$(UV)" pip install --quiet --python .venv --compile-bytecode --constraint requirements.lock \
	--reinstall-package docmill --editable
C_SOURCES := $(shell find src -name '*.[ch]')
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo setup lint test test-corpus test-contract test-interop test-install chaos bench images lock

demo: .venv/.runtime
	@.venv/bin/docmill demo

setup: .venv/.dev

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

test: .venv/.dev
	.venv/bin/pytest $(ARGS)

# These two read other people's files and checkers from ../shared.
test-corpus: .venv/.dev
	scripts/system-packages peers
	.venv/bin/pytest -m corpus $(ARGS)

test-contract: .venv/.dev
	"$(UV)" run --no-project ../shared/tools/check_service.py 'docmill serve --config {config}' --only contract

test-interop: .venv/.dev
	scripts/system-packages java
	.venv/bin/pytest -m interop $(ARGS)

test-install: .venv/.dev
	UV="$(UV)" scripts/try-install $(or $(WAYS),wheel git lowest)

chaos: .venv/.dev
	.venv/bin/pytest -m chaos -s $(ARGS)

# BENCH_ROUNDS=1 and BENCH_SCALE=0.1 shorten a run.
BENCHMARKS ?= pdf tables invoices ocr searchable_pdf formats attachments framework workflow service http_server amqp_clients
bench: .venv/.bench
	scripts/system-packages java peers database
	for name in $(BENCHMARKS); do .venv/bin/python -m benchmarks.$$name || exit; done

images: .venv/.dev
	scripts/system-packages browser
	.venv/bin/python scripts/draw_images.py
	.venv/bin/python -m benchmarks.chart

lock: | .venv
	"$(UV)" pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
		--custom-compile-command 'make lock' --all-extras --group dev --group bench pyproject.toml -o requirements.lock

.venv:
	@test -x "$(UV)" || { $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv; } \
		|| $(PYTHON) -m pip install --quiet --target .tools uv
	@"$(UV)" venv --quiet --python $(PYTHON) .venv

# Installing compiles the C library, so these two depend on its sources.
.venv/.runtime: pyproject.toml requirements.lock $(C_SOURCES) | .venv
	@echo "Installing docmill into .venv"
	@$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml requirements.lock $(C_SOURCES) | .venv
	scripts/system-packages tests
	$(INSTALL) '.[amqp,hub,otel,pdfa]' --group dev
	@touch $@ .venv/.runtime

.venv/.bench: .venv/.dev
	$(INSTALL) . --group bench
	@touch $@
