import pytest

from tests.support.skills import make_skill

LIBRARY = {
    "debug-flaky-tests": "Use when a test fails only sometimes.",
    "write-plans": "Use when planning work, before any test or code is written.",
    "refunds": "Отвечает покупателю про возврат товара.",
    "keihi": "経費の精算を申請するときに使う。",
    "baepo": "서버에 배포를 시작할 때 사용합니다.",
    "send-mail": "Use when sending a message.\ntriggers: [reply to the customer, 返品]",
}


@pytest.fixture
def search(api):
    for name, description in LIBRARY.items():
        make_skill(
            name, "x" * (2_000 if name == "debug-flaky-tests" else 10), description=description
        )

    def search_(query, **parameters):
        page = api.get("/api/skills", {"q": query, **parameters}).json()
        return [item["name"] for item in page["items"]], page["left_out"]

    return search_


def test_a_task_finds_its_skill_in_any_script(search):
    tasks = {
        "The login tests are FLAKY, please debug them": ["debug-flaky-tests", "write-plans"],
        "plan the migration": ["write-plans"],
        "Customers need a reply": ["send-mail"],
        "ПОКУПАТЕЛЬ хочет отдать ТОВАРЫ": ["refunds"],
        "возврата": ["refunds"],
        "先月の経費を出したい": ["keihi"],
        "返品したいです": ["send-mail"],
        "費": ["keihi"],
        "배포": ["baepo"],
        "refu": ["refunds"],
        "how do I tune a piano": [],
        "%_": [],
    }

    assert {task: search(task)[0] for task in tasks} == tasks


def test_the_best_that_fit_the_budget_go_in_and_the_rest_are_counted(search):
    assert search("flaky test", budget=5_000) == (["debug-flaky-tests", "write-plans"], 0)
    assert search("flaky test", budget=2_150) == (["debug-flaky-tests"], 1)
    assert search("flaky test", budget=500) == (["write-plans"], 1)
    assert search("flaky test", budget=60, files=False) == (["debug-flaky-tests"], 1)
    assert search("flaky test", budget=0) == ([], 2)
