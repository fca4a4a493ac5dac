import json
import os
import subprocess

import pytest

from approvals.models import ApprovalRequest
from approvals.services import reject_request
from kilearn_core.auth.actors import OPERATOR
from skills import services
from skills.content.load_faults import correct_skill_file, find_load_faults
from skills.models import Skill
from tests.support.core import signed_in
from tests.support.programs import need_program
from tests.support.scripted_model import INSTALLED
from tests.support.skills import approve, skill_text, waiting

PLAIN = "---\nname: mail\ndescription: Send it.\n---\nSteps.\n"
LOADS = [
    PLAIN,
    PLAIN.replace("\n", "\r\n"),
    PLAIN.replace("name:", "Name:"),
    PLAIN.replace("name: mail\n", ""),
    PLAIN.replace("Send it.", "Use when: it is late"),
    PLAIN.replace("Send it.", "`mail` sends\nargument-hint: [to] [subject]"),
]
FAULTS = {
    f"\ufeff{PLAIN}": "byte order mark",
    f"\n{PLAIN}": "blank line",
    PLAIN.replace("description", "Description").replace("name", "Name"): "capitals",
    PLAIN.replace("description: Send it.\n", ""): "no description",
    PLAIN.replace("Send it.", "[a, b]"): "no description",
    PLAIN.replace("Send it.", "Send\nit."): "not valid YAML",
    PLAIN.replace("Send it.", "Use when: it\n  is late"): "not valid YAML",
    PLAIN.replace("Send it.", '"Send" it'): "not valid YAML",
    PLAIN.replace("Send it.", "Old.\ndescription: Send it."): "not valid YAML",
    PLAIN.replace("it.", "it.\ntags:\n\t- a"): "not valid YAML",
    PLAIN.replace("it.", "it.\nmetadata: mine"): "metadata",
    PLAIN.replace("mail", "m" * 70): "over 64",
    "Steps.\n": "no front matter",
}


def corrected(text):
    return correct_skill_file(text, name="mail", description="Send it.")


@pytest.mark.parametrize(("text", "fault"), FAULTS.items())
def test_each_fault_is_named_and_corrected(text, fault):
    [found] = find_load_faults(text)

    assert fault in str(found)
    assert not find_load_faults(corrected(text))
    assert corrected(text).endswith("\n---\nSteps.\n")


def test_a_correction_changes_no_more_than_it_must():
    text = "---\r\n# Ours\r\nname: mail\r\ntags: [a,  b]\r\ndescription: >\r\n  Hi\r\n---\r\nSteps."

    assert corrected(f"\ufeff\r\n{text}") == text


@pytest.mark.slow
def test_the_real_codex_agrees(tmp_path):
    texts = [*LOADS, *FAULTS, *map(corrected, FAULTS)]
    for number, text in enumerate(texts):
        (folder := tmp_path / f"work/.agents/skills/s{number}").mkdir(parents=True)
        (folder / "SKILL.md").write_bytes(text.encode())
    offline = [
        *("model_provider=none", "model_providers.none.name=none", "features.plugins=false"),
        *("model_providers.none.base_url=http://127.0.0.1:9", "analytics.enabled=false"),
    ]
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "skills/list", "params": {"cwds": [str(tmp_path / "work")]}},
    ]
    command = [
        need_program(str(INSTALLED / "codex"), "codex"),
        *(f"-c={each}" for each in offline),
        "app-server",
    ]
    home = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=home, text=True
    ) as codex:
        print(*map(json.dumps, requests), sep="\n", file=codex.stdin, flush=True)
        reply = next(each for each in map(json.loads, codex.stdout) if each.get("id") == 2)

    refused = {error["path"].split("/")[-2] for error in reply["result"]["data"][0]["errors"]}
    assert refused == {f"s{at}" for at, text in enumerate(texts) if find_load_faults(text)}
    assert len(refused) == len(FAULTS)


def test_the_corrected_text_is_proposed_once(maintainer_api, reviewer):
    body = {"files": {"SKILL.md": f"\ufeff{skill_text()}"}}
    fault, offer = maintainer_api.post("/api/skills", body).json()["warnings"]
    request, person = ApprovalRequest.objects.get(), signed_in(reviewer)

    assert fault.startswith("Codex does not load")
    assert offer.endswith(request.get_absolute_url())
    assert fault in person.get("/skills/send-mail/").text
    assert person.post("/skills/send-mail/correct/").url == request.get_absolute_url()
    assert approve(request.proposal, reviewer).live.text == skill_text()


def test_a_rejected_correction_is_not_offered_again(reviewer):
    services.create_skill(actor=OPERATOR, files={"SKILL.md": f"\n{skill_text()}".encode()})
    request = services.propose_correction(Skill.objects.get()).request
    reject_request(request=request, actor=reviewer.actor, comment="We use Claude Code only.")

    assert services.propose_correction(Skill.objects.get()) is None


def test_a_reviewer_is_told_and_can_approve_the_corrected_text(api, reviewer):
    files = {"SKILL.md": skill_text().replace("description", "Description").encode()}
    url = waiting(services.create_skill, actor=api.actor, files=files).get_absolute_url()
    person = signed_in(reviewer)

    assert "Codex does not load" in person.get(url).text
    assert skill_text() in person.get(f"{url}edit/?corrected").text
