import pytest

from kilearn_core.transfer import ImportRun, import_path
from skills.importers import IMPORTERS


@pytest.fixture
def write(tmp_path):
    def write_(files, under=""):
        for name, data in files.items():
            path = tmp_path / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data.encode() if isinstance(data, str) else data)

    return write_


@pytest.fixture
def run_import(project, tmp_path):
    """The run, with its notes as {path below `tmp_path`: reasons}."""

    def run_(path="", **options):
        run = ImportRun(project, **options)
        import_path(tmp_path / path, IMPORTERS, run)
        run.notes = {}
        for where, reason in [*run.skips, *run.warnings, *run.errors]:
            place = where.removeprefix(f"{tmp_path}/")
            run.notes[place] = f"{run.notes.get(place, '')}{reason}\n"
        return run

    return run_
