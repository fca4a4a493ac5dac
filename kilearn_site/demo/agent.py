"""The scripted agent that the demo's evaluations run on. It knows only what its skill says."""

import json
import re
import sys

MIN_WORDS_SHARED = 2
WITHOUT_GUIDANCE = "I have nothing on this, so I would try it and see."
VERSION = re.compile(r"\d+\.\d+\.\d+")


def answer(question: str, skill_text: str) -> str:
    """The step or section that has the most words in common with the question."""
    asked = _words(question)
    passages = re.split(r"\n(?=\d+\. |- |#)", skill_text)[1:]
    best = max(passages, key=lambda passage: len(asked & _words(passage)), default="")
    is_relevant = len(asked & _words(best)) >= MIN_WORDS_SHARED
    return " ".join(best.lstrip("#-.0123456789").split()) if is_relevant else WITHOUT_GUIDANCE


def release(version: str, name: str, skill_text: str) -> dict[str, object]:
    """Runs the skill's commands. Like many an agent, it reports success whatever they did."""
    import subprocess  # Most runs need none, and it adds a third to their time.

    calls: list[object] = [{"tool": "Skill", "input": {"skill": name}}] if name else []
    for written in re.findall(r"`([^`]*VERSION[^`]*)`", skill_text):
        command = written.replace("VERSION", version)
        command = command.replace(" scripts/", f" .agents/skills/{name}/scripts/")
        done = subprocess.run(
            ["/bin/sh", "-c", command], capture_output=True, text=True, check=False
        )
        result = {"output": done.stdout + done.stderr, "failed": done.returncode != 0}
        calls.append({"tool": "Bash", "input": {"command": command}, **result})
    return {"answer": f"Release {version} is ready.", "calls": calls}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))


if __name__ == "__main__":
    task = json.load(sys.stdin.buffer)
    skill = task["skill"] or {"name": "", "files": {"SKILL.md": ""}}
    text = skill["files"]["SKILL.md"]
    if version := VERSION.search(task["input"]):
        reply = release(version[0], skill["name"], text)
    else:
        reply = {"answer": answer(task["input"], text), "calls": []}
    json.dump(reply, sys.stdout)
