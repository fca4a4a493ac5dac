"""The demo's skills, memory and transcript."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.conf import settings

from approvals.models import ApprovalRequest
from kilearn.folders import read_folder
from kilearn_core.auth.actors import OPERATOR, Actor, KeyActor
from kilearn_core.models import Project
from learning.memory.services import remember
from learning.transcripts.services import append_messages
from skills.content.cases import read_cases
from skills.content.folders import SKILL_FILE
from skills.content.frontmatter import write_skill_md
from skills.models import Action, Evidence, Skill
from skills.proposals import Change, evaluate_on_request, submit
from skills.services import create_skill

TAG_BASE = 0xE0000
SKILLS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("skills.toml").read_text("utf-8"))


def create_skills(actor: Actor) -> None:
    for name, skill in SKILLS.items():
        if "body" in skill:
            text = write_skill_md(name=name, description=skill["description"], body=skill["body"])
            files = {SKILL_FILE: text}
        else:
            files = read_folder(settings.ASSETS / "examples" / name).files
        tests, owner = read_cases(skill.get("tests", [])), Project.objects.get(name=skill["owner"])
        create_skill(actor=actor, files=files, tests=tests, owner=owner)


def propose_change(name: str, action: Action, actor: Actor, *evidence: Evidence) -> ApprovalRequest:
    skill, change = Skill.objects.get(name=name), SKILLS[name]["change"]
    invisible = "".join(chr(TAG_BASE + ord(letter)) for letter in change.get("invisible", ""))
    text = skill.live.text
    for old, new in change["replace"]:
        text = text.replace(old, new.format(invisible=invisible))
    proposal = submit(
        Change(
            action=action,
            actor=actor,
            skill=skill,
            files={**skill.live.files, SKILL_FILE: text.encode()},
            tests=[*skill.live.cases, *read_cases(change.get("tests", []))],
            note=change["note"],
            evidence=evidence,
        )
    )
    if proposal.is_held and not invisible:  # Where there is no sandbox.
        evaluate_on_request(actor=OPERATOR, proposal=proposal)
    return ApprovalRequest.objects.get(proposal=proposal)


MEMORIES = (
    ("/code", "command", "Run the tests with `make test`: plain pytest misses the fixtures."),
    ("/code", "decision", "Migrations run one app at a time, so that a failure is easy to undo."),
    ("/web", "gotcha", "The basket total excludes shipping until an address is filled in."),
    ("/desktop", "fact", "The ledger locks the previous month on the fifth working day."),
)


def create_memory_and_transcript(agents: Mapping[str, KeyActor]) -> None:
    for agent, kind, text in MEMORIES:
        remember(actor=agents[agent], project_id=agents[agent].project_id, text=text, kind=kind)
    messages = [
        {"role": "user", "content": "Find out why the basket test fails."},
        *shell_messages("call-1", "pytest tests/test_basket.py", "Error: fixture 'shop' not found"),
        {"role": "user", "content": "No, use make test. It loads the fixtures first."},
        *shell_messages("call-2", "make test", "214 passed in 9.1s"),
        {"role": "assistant", "content": "The test passes. It only lacked its fixtures."},
    ]
    project_id = agents["/code"].project_id
    append_messages(
        project_id=project_id,
        key_id=agents["/code"].key_id,
        name="basket-test",
        agent="/code",
        offset=0,
        messages=messages,
    )


def shell_messages(call_id: str, command: str, output: str) -> list[dict[str, Any]]:
    function = {"name": "Bash", "arguments": json.dumps({"command": command})}
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    ]
