import json
import zipfile

import pytest

from learning.stats.rates import UseCounts
from skills.models import Skill
from skills.queries import usage_of

META = {
    "id": "0a1b2c3d",
    "name": "Статус заказа",
    "description": "Сообщает: где посылка.",
    "phrase_receivers": ["где заказ", "配送"],
    "tools": None,
    "version": 3,
    "deprecated_at": None,
    "last_evaluation_score": 0.5,
}
TESTS = [
    {"name": "track", "input": "Где заказ?", "expected_contains": "ТРЕК", "min_confidence": "High"},
    {"name": "track", "input": "配送は?", "judged_by": "llm", "judge_prompt": "It is polite."},
    {"name": "bare", "input": "Halo", "expected_contains": "", "expected_mode": None},
]
USES = [
    {"timestamp": f"2026-11-0{day}T08:00:00.7654321Z", "success": day != 2, "confidence": "high"}
    for day in (1, 2, 3, 3)
]
AUTO_SKILL = """---
name: auto-pin-the-clock
description: Use when a test depends on time: pin it # first
---

Freeze the clock.

---

## Update — 2026-11-04

時差も固定する。

---

## Update — 2026-11-09

freeze  the CLOCK.
"""


def hercules(prefix="skill.0a1b2c3d", **meta):
    return {
        f"{prefix}.meta.json": json.dumps({**META, **meta}, ensure_ascii=False, indent=2),
        f"{prefix}.prompt.md": "Спроси номер.\nНазови трек.",
        f"{prefix}.tests.json": json.dumps({"version": "1.0", "tests": TESTS}),
        f"{prefix}.usage.json": json.dumps(USES),
    }


def as_saved_on_windows(files):
    return {name.upper(): "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}


@pytest.mark.parametrize("saved", [dict, as_saved_on_windows])
def test_a_hercules_skill_keeps_its_version_tests_and_uses(write, run_import, api, saved):
    write(saved({**hercules(), "skill.0a1b2c3d.v4.md": "Left by a rollback."}))

    run = run_import()

    assert run.counts == {"skills added": 1, "skill uses added": 4}
    notes = {where.lower(): note for where, note in run.notes.items()}
    assert list(notes) == ["skill.0a1b2c3d.v4.md", "skill.0a1b2c3d.meta.json"]
    assert "not run or scored: bare." in notes["skill.0a1b2c3d.meta.json"]
    (found,) = api.get("/api/skills?q=配送").json()["items"]
    assert (found["name"], found["version"], found["success_rate"]) == ("статус-заказа", 3, 0.75)
    assert (found["description"], found["last_evaluation_score"]) == (META["description"], 0.5)
    assert found["files"]["SKILL.md"].endswith("---\n\nСпроси номер.\nНазови трек.\n")
    assert Skill.objects.get().live.tests == [
        {**TESTS[0], "expected_contains": ["ТРЕК"], "min_confidence": "high"},
        {"name": "track (2)", "input": "配送は?", "expectations": ["It is polite."]},
        {"name": "bare", "input": "Halo"},
    ]
    assert run_import().counts == {"skills unchanged": 1}
    assert usage_of(Skill.objects.get().live) == UseCounts(4, 3)


def test_a_deprecated_export_arrives_deprecated(run_import, tmp_path):
    files = hercules("skill.0a1b2c3d/skill", deprecated_at="2026-11-05", deprecation_reason="Old.")
    with zipfile.ZipFile(tmp_path / "0a1b2c3d-v3.skillpkg", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)

    run_import()

    skill = Skill.objects.get()
    assert (skill.deprecated_at.day, skill.deprecation_reason) == (5, "Old.")


def test_deleted_and_broken_hercules_skills_are_named(write, run_import):
    write({"skill.aa.deleted.20261101080000.json": "{}", "skill.aa.prompt.md": "x"})
    write({**hercules("skill.bb"), "skill.bb.tests.json": '{\n"tests": [,]}'})

    run = run_import()

    assert "deleted in Hercules" in run.notes["skill.aa.prompt.md"]
    assert "skill.bb.tests.json, line 2" in run.notes["skill.bb.meta.json"]
    assert not Skill.objects.exists()


@pytest.mark.parametrize("saved", [dict, as_saved_on_windows])
def test_an_auto_skill_becomes_valid_yaml_without_its_repeats(write, run_import, saved):
    write(saved({"auto-pin-the-clock.md": AUTO_SKILL, "auto-update.md": "# Release notes"}))

    run = run_import()

    live = Skill.objects.get(name="auto-pin-the-clock").live
    assert (live.description, live.warnings) == (
        "Use when a test depends on time: pin it # first",
        [],
    )
    assert live.text.endswith(
        "Freeze the clock.\n\n---\n\n## Update — 2026-11-04\n\n時差も固定する。\n"
    )
    assert "2026-11-09" in run.warnings[0][1]
    assert (len(run.skips), run.counts) == (1, {"skills added": 1})
