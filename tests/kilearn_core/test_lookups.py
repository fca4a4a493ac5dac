import pytest

from kilearn_core.db.sql import containing
from kilearn_core.models import Project

NAMES = ["Ошибка [5*?]", "ошибка 55x", "Straße_1", "100% 完了"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ОШИБ", NAMES[:2]),
        ("ошибка [5*?]", NAMES[:1]),
        ("ошибка 5?", []),
        ("о*а", []),
        ("*а", []),
        ("?ш", []),
        ("STRAßE_", NAMES[2:3]),
        ("% 完", NAMES[3:]),
    ],
)
def test_text_is_found_in_any_case_and_is_never_a_pattern(db, text, found):
    Project.objects.bulk_create(Project(name=name) for name in NAMES)

    matches = Project.objects.filter(containing(text, "name")).order_by("pk")

    assert [project.name for project in matches] == found
