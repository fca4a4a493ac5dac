"""Read one case folder of `claude plugin eval` as a test."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from posixpath import normpath
from typing import TYPE_CHECKING, Any

from kilearn.plugins import CASE_FILES
from skills.content.folders import Files, decode_text, encode_files
from skills.content.frontmatter import split_front_matter

if TYPE_CHECKING:
    from skills.content.yaml_reading import YamlReader

_DEFAULTS = {"max_turns": 10, "timeout_seconds": 300}
_KEPT_KEYS = {
    *("name", "prompt", "graders", "runs", "max_turns", "timeout_seconds"),
    *("allowed_tools", "disallowed_tools", "append_system_prompt", "env"),
}
_CONTEXT_KEYS = {"scaffold_script", "add_dirs", "history_file"}
_DESCRIPTIVE_KEYS = {"schema_version", "description", "tags", "expected_outcome"}
# The operator chooses the agent, and the skill under test is the plugin.
UNUSED_KEYS = {"model", "plugins", "artifact_publish", "growthbook_overrides"}

# The script may read the files beside it, and expects an empty workspace.
_SCAFFOLD_FOLDER = ".scaffold"
_SCAFFOLD = (
    f'aside=$(mktemp -d) && mv {_SCAFFOLD_FOLDER} "$aside" && bash "$aside"/{{script}}\n'
    'status=$?; rm -rf "$aside"; exit $status'
)


@dataclass
class CaseFolder:
    path: str  # Inside the suite.
    files: Files  # By their paths inside the case.
    shared: Files  # The suite's files that belong to no case.
    yaml: "YamlReader"

    def read(self) -> tuple[dict[str, Any], list[str]]:
        """The test's fields, and the keys that have no effect here. Raises ValueError."""
        fields = self._definition()
        known = _KEPT_KEYS | _CONTEXT_KEYS | _DESCRIPTIVE_KEYS | UNUSED_KEYS
        if unknown := [key for key in fields if key not in known]:
            raise ValueError(f"“{unknown[0]}” is not a key of a case")
        if fields.get("history_file"):
            raise ValueError("it continues a conversation (history_file), which kilearn cannot do")
        if self._needs_mocks():
            raise ValueError("it needs MCP stand-ins (mocks), which kilearn does not run")
        if not fields["graders"]:
            raise ValueError("it has no grader")
        if not fields.get("prompt"):
            raise ValueError("it has no prompt")
        test = _DEFAULTS | {key: value for key, value in fields.items() if key in _KEPT_KEYS}
        test["name"] = str(fields.get("name", self.path.rpartition("/")[2]))
        test["input"] = test.pop("prompt")
        test["graders"] = [self._with_baseline(grader) for grader in fields["graders"]]
        return test | self._workspace(fields), sorted(filter(fields.get, UNUSED_KEYS))

    def _definition(self) -> dict[str, Any]:
        """`prompt.md` wins over `case.yaml`, and `graders/*.md` follow the graders in it."""
        fields: dict[str, Any] = {}
        if "case.yaml" in self.files:
            fields = self._load("case.yaml", self._text("case.yaml"))
            for section in ("execution", "context"):
                fields |= _as_mapping(fields.pop(section, None), section)
        if "prompt.md" in self.files:
            header, prompt = self._markdown("prompt.md")
            fields |= header | ({"prompt": prompt} if prompt else {})
        graders = [_as_mapping(each, "a grader") for each in _as_list(fields, "graders")]
        paths = (path for path in self.files if re.fullmatch(r"graders/[^/]+\.md", path))
        return fields | {"graders": [*graders, *map(self._grader_file, sorted(paths))]}

    def _grader_file(self, path: str) -> dict[str, Any]:
        header, body = self._markdown(path)
        grader = {"name": path.removeprefix("graders/").removesuffix(".md")}
        body_keys = {"regex": "pattern", "llm": "criteria", "baseline": "criteria"}
        if body and (key := body_keys.get(str(header.get("type")))):
            grader[key] = body
        return grader | header

    def _with_baseline(self, grader: dict[str, Any]) -> dict[str, Any]:
        if grader.get("type") != "baseline" or "baseline_file" not in grader:
            return grader
        path = self._existing(grader["baseline_file"], "baseline_file")
        return grader | {"baseline_file": path, "files": encode_files({path: self.files[path]})}

    def _workspace(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        files: dict[str, bytes] = {}
        for folder in {normpath(str(each)) for each in _as_list(fields, "add_dirs")}:
            inside = {
                path: data
                for path, data in self._fixtures().items()
                if path.startswith(f"{folder}/")
            }
            if not inside:
                raise ValueError(f"its add_dirs entry {folder!r} is not a folder of the case")
            files |= inside
        if not fields.get("scaffold_script"):
            return {"files": encode_files(files)}
        script = self._existing(fields["scaffold_script"], "scaffold_script")
        beside = {f"{self.path}/{path}": data for path, data in self._fixtures().items()}
        beside[f"{self.path}/{script}"] = self._text(script).encode()
        if b".." in self.files[script]:
            beside |= self.shared
        files |= {f"{_SCAFFOLD_FOLDER}/{path}": data for path, data in beside.items()}
        quoted = shlex.quote(f"{_SCAFFOLD_FOLDER}/{self.path}/{script}")
        return {"files": encode_files(files), "setup": _SCAFFOLD.format(script=quoted)}

    def _fixtures(self) -> dict[str, bytes]:
        return {path: data for path, data in self.files.items() if not _is_definition(path)}

    def _needs_mocks(self) -> bool:
        if any(path.startswith("mocks/") for path in self.files):
            return True
        definition = b"".join(data for path, data in self.files.items() if _is_definition(path))
        return b"mcp__" in definition and any(path.startswith("mocks/") for path in self.shared)

    def _existing(self, path: object, key: str) -> str:
        if (found := normpath(str(path))) not in self.files:
            raise ValueError(f"its {key} {found[:100]!r} is not a file of the case")
        return found

    def _text(self, path: str) -> str:
        return re.sub(r"\r\n?", "\n", decode_text(self.files[path], path))

    def _markdown(self, path: str) -> tuple[dict[str, Any], str]:
        header, body = split_front_matter(self._text(path))
        # The opening `---` is put back, so that an error names the file's own line.
        return self._load(path, f"---\n{header}") if header else {}, body.strip()

    def _load(self, path: str, text: str) -> dict[str, Any]:
        try:
            return _as_mapping(self.yaml.load(text), "it")
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _is_definition(path: str) -> bool:
    return path in CASE_FILES or path.startswith("graders/")


def _as_mapping(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{what} must hold keys and values")
    return {key: each for key, each in (value or {}).items() if each is not None}


def _as_list(fields: Mapping[str, Any], key: str) -> list[Any]:
    if not isinstance(value := fields.get(key, []), list):
        raise ValueError(f"{key} must be a list")
    return value
