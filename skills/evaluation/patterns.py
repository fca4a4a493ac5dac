"""Match a grader's patterns: JavaScript regular expressions, and globs."""

import asyncio
import json
import marshal
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import re2
import regress

from kilearn_core.text import storable

CPU_SECONDS = 2
MEMORY_BYTES = 1 << 30

# Lookaround and backreferences need an engine that backtracks, and that can take for ever.
# So it runs in a process of its own, which the kernel ends at these limits. Its job comes
# through `marshal`, since importing `json` would double the time that it takes.
_PROGRAM = f"""
import marshal, resource, sys
def limit(kind, most):
    if not 0 <= resource.getrlimit(kind)[1] < most:  # A lower limit cannot be raised.
        resource.setrlimit(kind, (most, most))
limit(resource.RLIMIT_CORE, 0)
limit(resource.RLIMIT_CPU, int(sys.argv[2]))
if sys.platform == "linux":
    limit(resource.RLIMIT_AS, {MEMORY_BYTES})
sys.path.append(sys.argv[1])
from regress import Regex
pattern, flags, texts, count_all = marshal.loads(sys.stdin.buffer.read())
regex = Regex(pattern, flags)
print([len(regex.find_iter(t) or ()) if count_all else int(bool(regex.find(t))) for t in texts])
"""

_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class TooSlow(Exception):
    pass


async def count_matches(
    pattern: str, texts: Sequence[str], *, flags: str = "", count_all: bool = False
) -> list[int]:
    """How often it matches in each text. Without `count_all`, counting stops at one."""
    if not texts:
        return []
    if "y" in flags:  # The engine lacks this flag, which ties a match to the start.
        pattern = f"(?<![^])(?:{pattern})"
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", "-c", _PROGRAM, Path(regress.__file__).parents[1]),
        str(CPU_SECONDS),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    job = [pattern, flags, [storable(text) for text in texts], count_all]
    output, errors = await process.communicate(marshal.dumps(job))
    if (process.returncode or 0) > 0 and b"MemoryError" not in errors:  # No limit stopped it.
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"The process that matches patterns failed: {cause}")
    if process.returncode:
        raise TooSlow(
            f"/{pattern}/ was stopped: it needs over {CPU_SECONDS} s or 1 GB. Simplify it."
        )
    counts: list[int] = json.loads(output)
    return counts


def match_glob(glob: str, paths: Sequence[str]) -> list[str]:
    """`*` and `?` stay inside a folder, `**` crosses folders, and all else is literal."""
    parts = re.findall(r"\*\*/|\*\*|.", glob.removeprefix("./"), re.DOTALL)
    regex = re2.compile(
        "(?s)" + "".join(_GLOB_PARTS.get(part) or re2.escape(part) for part in parts)
    )
    return [path for path in paths if regex.fullmatch(path)]
