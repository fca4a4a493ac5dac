import csv
import io
import json
import re

import pytest
import time_machine
from django.test import Client

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.keys import authenticate_key, create_key
from kilearn_core.manage import audit, listing
from kilearn_core.models import ApiKey, AuditEntry, Project, User
from tests.support.core import signed_in


@pytest.fixture
def as_admin(admin):
    return signed_in(admin)


def record(subject, **details):
    return record_audit(actor=OPERATOR, action="thing.changed", subject=subject, **details)


def subjects(client, **query):
    return [entry.subject for entry, _ in client.get("/audit/", query).context["rows"]]


def test_an_invitation_is_a_link_that_lets_the_person_choose_a_password(as_admin):
    page = as_admin.post("/people/", {"username": "newcomer", "role": "reviewer"})

    assert Client().get(page.context["link"]).status_code == 200
    assert User.objects.get(username="newcomer").is_reviewer
    assert "no-store" in page["Cache-Control"]
    assert "is taken" in as_admin.post("/people/", {"username": "newcomer", "role": "admin"}).text


def test_a_deactivated_person_is_signed_out(as_admin, reviewer):
    their_browser = signed_in(reviewer)

    as_admin.post(f"/people/{reviewer.pk}/", {"role": "reviewer"})

    assert their_browser.get("/approvals/").status_code == 302


def test_the_only_admin_cannot_step_down(as_admin, admin):
    page = as_admin.post(f"/people/{admin.pk}/", {"role": "viewer", "is_active": "on"}, follow=True)

    assert "only admin" in page.text
    assert User.objects.get(pk=admin.pk).is_admin


@pytest.mark.slow
def test_a_key_is_shown_once_and_works_until_it_is_revoked(as_admin):
    path = as_admin.post("/projects/", {"name": "shop"}).url
    page = as_admin.post(f"{path}keys/", {"key-name": "laptop", "key-role": "maintainer"})
    secret = re.search(r"KILEARN_KEY=(\w+)", page.text)[1]

    assert authenticate_key(secret).kind == "maintainer"
    assert secret not in as_admin.get(path).text
    as_admin.post(f"/keys/{ApiKey.objects.get().pk}/revoke/")
    assert authenticate_key(secret) is None


def test_a_projects_settings_are_checked_and_saved(as_admin, project, other_project):
    path = f"/projects/{project.pk}/"

    assert "already exists" in as_admin.post(path, {"name": other_project.name}).text
    assert "less than" in as_admin.post(path, {"name": "a", "daily_token_ceiling": 10**30}).text
    as_admin.post(path, {"name": "store", "daily_token_ceiling": 500})
    assert Project.objects.get(name="store").daily_token_ceiling == 500


def test_the_audit_log_is_searched_by_subject_and_value_in_any_script(as_admin):
    record("Отправка почты")
    record("mail", after={"comment": "手順が古い"})
    record("login", after={"comment": "Шаги устарели"})
    record("cart", before={"note": "100% Wrong"})

    assert subjects(as_admin, q="отправка") == ["Отправка почты"]
    assert subjects(as_admin, q="шаги") == ["login"]
    assert subjects(as_admin, q="手順") == ["mail"]
    assert subjects(as_admin, q="0% wrong") == ["cart"]
    assert subjects(as_admin, action="key.created") == []


def test_the_audit_logs_days_are_the_teams(admin, settings):
    with time_machine.travel("2026-03-01 20:00 +0000"):
        record("evening in London, morning in Tokyo")
    client = signed_in(admin)
    day = {"since": "2026-03-02", "until": "2026-03-02"}

    assert subjects(client, **day) == []
    settings.TIME_ZONE = "Asia/Tokyo"
    assert len(subjects(client, **day)) == 1
    assert client.get("/audit/export.csv", {"until": "9999-12-31"}).status_code == 422


def test_the_audit_log_pages_in_a_fixed_number_of_queries(
    as_admin, project, django_assert_num_queries
):
    for number in range(52):
        record(number, project_id=project.pk)

    with django_assert_num_queries(6):
        first = as_admin.get("/audit/")

    assert subjects(as_admin, older_than=first.context["last_shown"]) == ["1", "0"]


def test_exports_hold_every_match_and_no_formula(as_admin, monkeypatch):
    monkeypatch.setattr(audit, "BATCH_SIZE", 2)
    for subject in ("=SUM(A1)", ' @a,"b"\nc', "請求書"):
        record(subject, before={"n": 1}, after={"n": 2})

    def download(name):
        return b"".join(as_admin.get(f"/audit/export.{name}").streaming_content).decode("utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(download("csv"))))
    assert [row["subject"] for row in rows] == ["請求書", '\' @a,"b"\nc', "'=SUM(A1)"]
    oldest = json.loads(download("jsonl").splitlines()[-1])
    assert (oldest["subject"], oldest["before"], oldest["after"]) == (
        "=SUM(A1)",
        {"n": 1},
        {"n": 2},
    )


def test_the_admin_site_cannot_edit_the_audit_log(as_admin):
    entry = record("kept")
    path = f"/admin/kilearn_core/auditentry/{entry.pk}"

    assert as_admin.post(f"{path}/change/", {"subject": "changed"}).status_code == 403
    assert as_admin.post(f"{path}/delete/", {"post": "yes"}).status_code == 403
    assert AuditEntry.objects.get(pk=entry.pk).subject == "kept"


def test_long_lists_are_paged_and_searched_and_a_form_leads_back_to_its_place(
    as_admin, project, monkeypatch
):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    for name in ("ci-1", "ci-2", "Сборка"):
        person = User.objects.create(username=name, role="viewer")
        key, _ = create_key(actor=OPERATOR, project=project, role="agent", name=name)
    keys = f"/projects/{project.pk}/"

    assert list(as_admin.get("/people/?page=2").context["page"])[-1] == person
    assert list(as_admin.get("/people/?q=сбор").context["page"]) == [person]
    for text in ("сбор", key.prefix):
        assert list(as_admin.get(keys, {"q": text}).context["page"]) == [key]
    assert "No keys yet" not in as_admin.get(keys, {"q": "none"}).text

    def send_last_form(url, **data):
        actions = re.findall(r'method="post" action="([^"]+\?[^"]+)"', as_admin.get(url).text)
        return as_admin.post(actions[-1], data)["Location"]

    edit = {"role": "reviewer", "is_active": "on", "base": person.access_version}
    assert send_last_form("/people/?page=2", **edit) == "/people/?page=2"
    assert send_last_form(f"{keys}?page=2") == f"{keys}?page=2"
    # This page answers a POST at another address, which a link could not open.
    assert f'href="{keys}?page=2"' in as_admin.post(f"{keys}keys/", {"key-role": "agent"}).text
