PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# An editable install has no bytecode, and where Python may write none, every start would compile.
COMPILE := $(BIN)/python -m compileall -q approvals client kilearn_core kilearn_site learning skills

.PHONY: run demo test quick lint messages

run: .venv/installed
	$(BIN)/kilearn serve $(ARGS)

demo: .venv/installed
	$(BIN)/kilearn demo $(ARGS)

# One worker more than there are cores, since many tests wait for a server or a deadline.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist loadfile --no-loadscope-reorder $(ARGS)

quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadfile -m "not slow and not browser" $(ARGS)

# The checks load Django's settings, which would otherwise open the developer's own home.
lint: export KILEARN_HOME := .venv/lint-home
lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py check --fail-level WARNING
	$(BIN)/python manage.py makemigrations --check --dry-run

# Needs gettext. The compiled catalogue is committed, so that installing does not.
messages: .venv/installed
	$(BIN)/python -m django makemessages --locale ja --no-location --no-obsolete --no-wrap
	msgfmt --check-format --statistics -o locale/ja/LC_MESSAGES/django.mo locale/ja/LC_MESSAGES/django.po

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev,scale]'
	$(COMPILE)
	touch $@ .venv/installed
