"""Schemathesis, seeded, over every call in the OpenAPI schema."""

import os
import subprocess
import sys

from tests.support.events import failure
from tests.support.skills import skill_text

CHECKS = "not_a_server_error,status_code_conformance,"
CHECKS += "content_type_conformance,response_schema_conformance"
# So that calls reach real rows, and not only a 404.
CONFIG = """
[parameters]
"path.name" = "send-mail"
"""


def test_every_reply_is_as_the_schema_says_and_none_is_a_server_error(
    start_server, tmp_path, pytestconfig
):
    server = start_server()
    key = server.create_key(role="maintainer")
    client = server.client(key)
    client.post("/api/events", json=failure()).raise_for_status()
    client.post("/api/skills", json={"files": {"SKILL.md": skill_text()}}).raise_for_status()
    (tmp_path / "schemathesis.toml").write_text(CONFIG)

    options = f"--checks {CHECKS} --phases fuzzing --mode all --seed 1 --max-examples 10"
    options += " --generation-database none"
    # Hypothesis takes seconds to make its Unicode tables, which the other tests need too.
    tables = {"HYPOTHESIS_STORAGE_DIRECTORY": str(pytestconfig.rootpath / ".hypothesis")}
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/openapi.json"),
            *("--header", f"Authorization: Bearer {key}", *options.split()),
        ],
        cwd=tmp_path,
        env=os.environ | tables,
        capture_output=True,
        text=True,
    )

    assert run.returncode == 0, run.stdout + server.log
    assert "Schema Error" not in run.stdout, run.stdout
    assert "generated" in run.stdout
    assert "Traceback" not in server.log
