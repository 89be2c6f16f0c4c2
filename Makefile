PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
UV_INSTALL := $(BIN)/uv pip install --quiet --native-tls
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make pins"
NPM_INSTALL := npm install --no-save --no-audit --no-fund --loglevel error --prefix
WORKERS ?= auto
IN_PARALLEL := --numprocesses $(WORKERS) --maxprocesses 4 --dist worksteal
PYTEST := $(BIN)/pytest $(IN_PARALLEL)
# What can differ on PostgreSQL: locks, leases and workers, constraints, stored texts, and the queries of lists.
DATABASE_TESTS := $(addprefix tests/,chaos cluster compatibility commands/test_upkeep.py history/test_on_the_server.py \
	$(patsubst %,api/test_%.py,audit_subjects bad_input busy_threads deciding idempotency inspector lists odd_ids overview quotas search) \
	browser/test_liveness.py::test_a_paged_inbox_keeps_its_place_while_redis_is_away \
	$(patsubst %,external/test_%.py,claims langgraph_checkpointer submitting writes) \
	gateway/test_faults.py::test_two_servers_share_one_call_and_know_when_it_is_over gateway/test_deciding.py \
	$(patsubst %,runs/test_%.py,late_reports prepared restored_runs shared_commits store) \
	traces/test_server.py::test_one_trace_runs_from_the_caller_through_a_restart_to_the_tool \
	slack/test_delivery.py \
	$(patsubst %,team/test_%.py,admin_api audit budgets last_admin names standing_approvals))
# The browser, the adapters and the library alone never meet the database, but through what these test.
SERVER_TESTS := $(addprefix tests/,api chaos cluster compatibility gateway history live runs slack team traces web \
	$(patsubst %,commands/test_%.py,commands upkeep) \
	$(patsubst %,external/test_%.py,claims langgraph_checkpointer remote_saver schemas submitting writes))
BENCHMARKS := cycle release statements lists busy growth sockets cluster streaming waiting gateway large_calls rules findings spans inspector checkpointer asking
FIGURES := .venv-bench/figures.jsonl
CLAUDE_CODE_VERSION := 2.1.358
CLAUDE_CODE := .claude-code/$(CLAUDE_CODE_VERSION)/node_modules/.bin/claude
MCP_PACKAGES := sdk@1.32.3 client@2.6.0 conformance@0.1.16 server-everything@2026.8.31 server-filesystem@2026.8.31

# uv compiles nothing ahead, so each process would otherwise compile all that it imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test test-postgres test-postgres-all test-lowest test-claude-code test-mcp test-firefox test-openid lint bench chaos pins

demo: install
	@$(BIN)/sayso demo $(if $(PORT),--port $(PORT))

install: .venv/installed

test: .venv/installed-dev
	@.ci/install-chromium
	@.ci/install curl jq nginx
	$(PYTEST) $(ARGS)

test-postgres: .venv/installed-dev
	@.ci/install postgresql redis-server
	$(BIN)/python -m tests.support.services $(PYTEST) $(or $(ARGS),$(DATABASE_TESTS))

test-postgres-all:
	@$(MAKE) --no-print-directory test-postgres ARGS="$(SERVER_TESTS)"

test-lowest: .venv-lowest/installed
	@.ci/install-chromium
	@.ci/install curl jq nginx postgresql redis-server
	.venv-lowest/bin/pytest $(IN_PARALLEL) $(ARGS)
	$(if $(ARGS),,.venv-lowest/bin/python -m tests.support.services .venv-lowest/bin/pytest $(IN_PARALLEL) tests/cluster)

test-claude-code: .venv/installed-dev $(CLAUDE_CODE)
	CLAUDE_CODE_PROGRAM=$(CLAUDE_CODE) $(BIN)/pytest tests/claude_code $(ARGS)

test-mcp: .venv/installed-dev $(CLAUDE_CODE) .tools/node/bin/node
	@$(NPM_INSTALL) .tools/mcp $(addprefix @modelcontextprotocol/,$(MCP_PACKAGES))
	PATH=$(CURDIR)/.tools/node/bin:$$PATH \
	MCP_MODULES=$(CURDIR)/.tools/mcp CLAUDE_CODE_PROGRAM=$(CLAUDE_CODE) $(BIN)/pytest tests/elsewhere/test_mcp.py $(ARGS)

test-firefox: .venv/installed-dev .tools/bin/geckodriver
	@.ci/install firefox-esr
	@$(UV_INSTALL) --python .venv selenium
	GECKODRIVER=$(CURDIR)/.tools/bin/geckodriver $(BIN)/pytest tests/elsewhere/test_firefox.py $(ARGS)

test-openid: .venv/installed-dev
	@.ci/install-chromium
	@$(NPM_INSTALL) .tools/openid oidc-provider@9
	OPENID_MODULES=$(CURDIR)/.tools/openid $(BIN)/pytest tests/elsewhere/test_openid_provider.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

bench: .venv/installed-dev .venv-bench/installed
	@.ci/install-chromium
	@.ci/install postgresql redis-server
	@rm -f $(FIGURES)
	@for part in $(or $(ARGS),$(BENCHMARKS)); do BENCH_FIGURES=$(FIGURES) $(BIN)/python -m tests.benchmarks.$$part || exit; done
	@$(if $(ARGS),,.venv-bench/bin/python tests/benchmarks/peer/plot.py $(FIGURES) docs/speed.png)

chaos: .venv/installed-dev
	@$(if $(findstring --store sqlite,$(ARGS)),,.ci/install postgresql redis-server)
	@$(BIN)/python -m tests.chaos $(ARGS)

pins: .venv/installed-dev
	$(COMPILE) pyproject.toml --group build --output-file requirements.txt
	$(COMPILE) --group dev --constraint requirements.txt --output-file requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sayso needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing Sayso into .venv"
	@$(PIP) --requirement requirements.txt
	@$(PIP) --no-deps --no-build-isolation --editable .
	@touch $@

# The test tools are many, and uv installs them several times as fast as pip.
.venv/installed-dev: pyproject.toml requirements.txt requirements-dev.txt | $(BIN)/python
	@echo "Installing Sayso and the test tools into .venv"
	@$(PIP) --constraint requirements-dev.txt uv
	@$(UV_INSTALL) --python .venv --requirement requirements.txt --requirement requirements-dev.txt
	@$(UV_INSTALL) --python .venv --no-deps --no-build-isolation --editable .
	@touch .venv/installed $@

# The pinned test tools, and over them the lowest version of each dependency that pyproject.toml allows.
.venv-lowest/installed: .venv/installed-dev
	@echo "Installing the lowest versions into .venv-lowest"
	@rm -rf .venv-lowest
	@$(BIN)/python -m venv .venv-lowest
	@$(UV_INSTALL) --python .venv-lowest --requirement requirements.txt --requirement requirements-dev.txt
	@$(UV_INSTALL) --python .venv-lowest --upgrade --resolution lowest-direct --editable . --requirement pyproject.toml --all-extras
	@touch $@

.tools/bin/geckodriver:
	@micromamba create --quiet --yes --prefix $(CURDIR)/.tools/conda --channel conda-forge geckodriver
	@mkdir -p $(@D) && ln -s ../conda/bin/geckodriver $@

# The conformance tool needs Node 22, which Debian 12 lacks.
.tools/node/bin/node:
	@micromamba create --quiet --yes --prefix $(CURDIR)/.tools/node --channel conda-forge nodejs=22

$(CLAUDE_CODE):
	@echo "Installing Claude Code $(CLAUDE_CODE_VERSION) into .claude-code"
	@$(NPM_INSTALL) .claude-code/$(CLAUDE_CODE_VERSION) @anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION)

.venv-bench/installed: tests/benchmarks/peer/requirements.txt
	@echo "Installing the peer into .venv-bench"
	@$(PYTHON) -m venv .venv-bench
	@.venv-bench/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
