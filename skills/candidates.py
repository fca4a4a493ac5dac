"""Files and tests become a candidate version, and a candidate is stored."""

import json
from collections.abc import Collection, Sequence

from django.utils.translation import gettext as _

from kilearn_core.auth.actors import Actor
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import authored_by
from kilearn_core.search import search_text_of
from skills.content.cases import Case
from skills.content.folders import Files, encode_files
from skills.content.reading import Content, read_content
from skills.models import Folder, Version


class Unchanged(Conflict):
    """The candidate equals its base."""


def build_candidate(
    files: Files,
    tests: Sequence[Case] | None,
    *,
    base: Version | None,
    author: Actor,
    folder_name: str = "",
    executable: Collection[str] | None = None,
) -> Version:
    """Check a successor to `base`, without storing it. For None, it keeps what the base has."""
    if tests is None:
        tests = base.cases if base else []
    if executable is None:
        executable = base.executable if base else []
    name = base.name if base else folder_name
    content = read_content(files, tests, folder_name=name, executable=executable)
    candidate = Version(
        name=content.name,
        description=content.description,
        triggers=content.triggers,
        search_text=_search_text(content),
        folder=_build_folder(content),
        executable=content.executable,
        instructions_digest=content.instructions_digest,
        tests=content.tests,
        warnings=[warning.to_json() for warning in content.warnings],
        **authored_by(author),
    )
    candidate.files = dict(content.files)
    if base:
        require_same_name(candidate, base.name)
        if candidate.content_key == base.content_key:
            raise Unchanged(_("Its files and tests are the same as the live version's."))
    return candidate


def require_same_name(candidate: Version, name: str) -> None:
    if candidate.name != name:
        message = _("SKILL.md names the skill %(new)s, but it is %(old)s. A skill keeps its name.")
        raise Invalid(message % {"new": candidate.name, "old": name}, field="files")


def store_candidate(candidate: Version) -> None:
    Folder.objects.bulk_create([candidate.folder], ignore_conflicts=True)
    candidate.save(force_insert=True)


def _build_folder(content: Content) -> Folder:
    encoded = encode_files(content.files)
    texts = (value if isinstance(value, str) else value["base64"] for value in encoded.values())
    return Folder(
        digest=content.digest,
        file_count=len(content.files),
        size=sum(map(len, content.files.values())),
        characters=sum(map(len, texts)),
        has_evals=content.has_evals,
        files_json=json.dumps(encoded, ensure_ascii=False, sort_keys=True),
    )


def _search_text(content: Content) -> str:
    """One line for each field, in the order in which `skills.serving` weighs them."""
    fields = (content.name, " ".join(content.triggers), content.description)
    return "\n".join(search_text_of(field, stemmed=True) for field in fields)
