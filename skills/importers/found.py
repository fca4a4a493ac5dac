"""What each format's reader returns, in kilearn's own terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from skills.content.cases import Case
from skills.content.folders import Files


@dataclass(frozen=True)
class ImportedHistory:
    """What another system recorded of a skill."""

    number: int
    last_evaluation_score: float | None
    deprecated_at: datetime | None
    deprecation_reason: str
    uses: Sequence[dict[str, Any]] = ()  # Events, lacking only `skill` and `signature_key`.
    numbers_reserved: int = 0
    pass_threshold: float = 1.0
    projects: Sequence[str] | None = None  # The names of those it was limited to.
    owner: str | None = None  # Blank if it had none.


@dataclass(frozen=True)
class ImportedSkill:
    files: Files
    folder_name: str = ""
    tests: Sequence[Case] | None = None  # None where the format has no tests.
    history: ImportedHistory | None = None
    executable: Sequence[str] | None = None  # None where the source has no modes.


@dataclass(frozen=True)
class SkillLocation:
    """Where one skill lies. It is read only when its turn comes, so memory stays bounded."""

    where: Path
    paths: Sequence[str]
    read: Callable[[], ImportedSkill | None]  # None if it reported why there is nothing to import.
