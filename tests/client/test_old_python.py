"""Debian 12's own Python, which hooks run on there, has a fault in `re`."""

import json
import subprocess
from pathlib import Path

import pytest

from kilearn.redaction import MASK

SYSTEM_PYTHON = Path("/usr/bin/python3")
SCRIPT = """
import json, re, sys
if not (3, 11) <= sys.version_info < (3, 11, 5):
    sys.exit()
from kilearn.redaction import redact
print(json.dumps([re.match("(?:ab?c)*+", "aca")[0], redact(sys.argv[1])]))
"""


@pytest.mark.skipif(not SYSTEM_PYTHON.exists(), reason="The system has no Python of its own.")
def test_it_masks_what_later_ones_do():
    command = [SYSTEM_PYTHON, "-B", "-c", SCRIPT, "Server=db;Pwd=c0rrect-h0rse;Database=shop"]

    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2] / "client")

    if not printed:
        pytest.skip("The system's Python is not one with the fault.")
    assert json.loads(printed) == ["ac", f"Server=db;Pwd={MASK};Database=shop"]
