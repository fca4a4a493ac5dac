"""Each data migration, run on rows that were put back to how the release before wrote them."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from approvals.models import ApprovalRequest
from kilearn_core.errors import Conflict
from skills.models import Proposal, Version
from tests.support.agent import fact_cases, facts
from tests.support.skills import BODY, approve, make_skill, propose, release

migration = import_module("skills.migrations.0005_fill_in_stored_rows")


def test_stored_versions_get_the_digest_that_new_ones_do(skill):
    release(skill, BODY, extra={"Evals/logo.png": b"\xff"})
    release(skill, "Other.", extra={"logo.png": b"\xff", "evals/evals.json": "{}"})
    digests = Version.objects.order_by("pk").values_list("instructions_digest", flat=True)
    expected = list(digests.all())
    Version.objects.update(instructions_digest="")

    migration.digest_instructions(apps, connection.schema_editor())

    assert list(digests.all()) == expected


def test_a_verdict_that_was_left_running_is_filled_in(api, agent, reviewer, run_jobs):
    skill = make_skill(body=facts(port="8443"), tests=fact_cases(port="8443"))
    approve(propose(api.actor, skill, facts(port="8080")), reviewer, "It moved.")
    run_jobs()
    Proposal.objects.exclude(request=None).update(verdict="running")
    ApprovalRequest.objects.update(verdict="running")

    migration.update_proposals(apps, connection.schema_editor())

    request = ApprovalRequest.objects.get()
    assert (request.verdict, request.proposal.verdict) == ("regresses", "regresses")


def test_a_waiting_plugin_is_assessed_again_before_it_is_approved(api, skill, reviewer):
    proposal = propose(api.actor, skill, BODY, extra={".claude-plugin/plugin.json": "{}"})
    Proposal.objects.update(stored_footprint={**proposal.stored_footprint, "scripts": []})
    ApprovalRequest.objects.update(risk="MEDIUM")

    migration.update_proposals(apps, connection.schema_editor())

    with pytest.raises(Conflict):
        approve(proposal, reviewer)
    assert ApprovalRequest.objects.get().risk == "HIGH"
