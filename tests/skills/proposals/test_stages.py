import ast
from itertools import product
from pathlib import Path

import pytest

from skills import proposals
from skills.models import Action, Proposal, Stage
from skills.proposals import IllegalTransition, move

pytestmark = pytest.mark.django_db

ROOT = Path(proposals.__file__).parent.parent
WRITING_CALLS = {"Proposal", "create", "get_or_create", "update", "update_or_create"}


def proposal_at(stage, fingerprint=""):
    return Proposal.objects.create(action=Action.UPDATE, stage=stage, fingerprint=fingerprint)


def test_a_proposal_moves_only_along_these_transitions():
    moved = set()
    for source, target in product(Stage, Stage):
        proposal = proposal_at(source, f"{source} {target}")
        try:
            move(proposal, target)
        except IllegalTransition:
            expected = source
        else:
            expected = target
            moved.add(f"{source} > {target}")
        assert proposal.stage == Proposal.objects.get(pk=proposal.pk).stage == expected

    assert moved == {
        "drafting > ready",
        "drafting > closed",
        "ready > evaluating",
        "ready > applied",
        "ready > closed",
        "evaluating > ready",
        "evaluating > applied",
        "evaluating > closed",
    }


def test_an_outdated_instance_cannot_apply_a_closed_proposal():
    outdated = proposal_at(Stage.READY)
    move(Proposal.objects.get(pk=outdated.pk), Stage.CLOSED)

    with pytest.raises(IllegalTransition):
        move(outdated, Stage.APPLIED)


def writes_stage(node):
    match node:
        case ast.Attribute(attr="stage", ctx=ast.Store()):
            return True
        case ast.Call(func=ast.Name(id="move") | ast.Attribute(attr="move"), args=[_, target]):
            return "Stage." in ast.unparse(target)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in WRITING_CALLS:
            return any(keyword.arg == "stage" for keyword in node.keywords)
    return False


@pytest.mark.slow
def test_no_other_module_writes_the_stage():
    writers = {
        path.relative_to(ROOT).as_posix()
        for package in ("skills", "kilearn_site")
        for path in (ROOT / package).rglob("*.py")
        if {"migrations", "erasure"}.isdisjoint(path.parts)  # An erasure has a stage of its own.
        and any(map(writes_stage, ast.walk(ast.parse(path.read_bytes()))))
    }

    assert writers == {"skills/proposals.py"}
