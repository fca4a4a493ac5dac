"""The pages that the scale benchmark times, on its smallest store, with ten of everything."""

from dataclasses import replace

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.scale.data import SIZES
from benchmarks.scale.filling import fill
from benchmarks.scale.sampling import describe_database

# A query for each row of a list would take any page past its bound.
USUAL_BOUND = 11
BOUNDS = {
    "home": 22,
    "events": 14,
    "failures": 50,
    "patterns": 13,
    "pattern": 19,
    "library": 13,
    "skill": 27,
    "skill with a canary": 27,
    "review": 21,
}
API_LISTS = ["patterns", "stats", "skills", "skills?q=invoice", "approvals", "memory", "lessons"]


@pytest.mark.slow
def test_no_page_or_list_asks_once_for_each_row(db, settings, monkeypatch):
    monkeypatch.setattr("kilearn_core.db.sizes.MAX_BYTES_MEASURED_FOR_A_PAGE", 0)  # As if large.
    fill(replace(SIZES["tiny"], events=400))
    settings.KILEARN_AGENT_COMMAND, settings.ALLOWED_HOSTS = "cat", ["localhost", "testserver"]
    store = describe_database()
    bearer = f"Bearer {store['keys']['agent']}"
    client = Client(headers={"Authorization": bearer})
    client.cookies.load(store["cookie"])
    paths = {
        **{label: path for label, path in store["pages"] if "no match" not in label},
        **{f"admin {model}": paths[0] for model, paths in store["admin_pages"]},
        **{f"api {name}": f"/api/{name}" for name in API_LISTS},
    }

    over = {}
    for label, path in paths.items():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code in (200, 204), label
        if len(queries) > BOUNDS.get(label.partition(",")[0], USUAL_BOUND):
            over[label] = len(queries)

    assert not over, str(over)
