from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from approvals.models import Notification
from approvals.notifications import notify
from approvals.vocabulary import Phrase
from kilearn_core.models import Job
from tests.support.loopback import LoopbackServer, Response
from tests.support.programs import free_port


class Webhook(LoopbackServer):
    def __init__(self, failures=0):
        super().__init__()
        self.failures = failures
        self.address = self.url.replace("http://", "json://") + "/hook-secret"

    def respond(self, body):
        return Response(500 if len(self.requests) <= self.failures else 200)


@pytest.fixture
def webhook(settings):
    with Webhook() as server:
        settings.KILEARN_NOTIFY_URLS = [server.address]
        settings.KILEARN_PUBLIC_URL = "https://kilearn.example"
        yield server


@pytest.mark.slow
def test_a_flood_is_one_message(ask, webhook, run_jobs):
    requests = [ask(f"name {number}") for number in range(14)]

    assert run_jobs() == 0
    run_jobs(hurry=True)

    [sent] = webhook.requests
    lines = sent["message"].splitlines()
    assert lines[0] == (
        "MEDIUM risk: Rename name 0, from shop agent, waits for review. "
        f"https://kilearn.example/approvals/{requests[0].pk}/"
    )
    assert lines[10:] == ["And 4 more: https://kilearn.example/approvals/"]
    assert not Notification.objects.exists()


def test_an_agents_text_cannot_mention_or_link(ask, webhook, run_jobs):
    ask("<!channel> @here\n[x](https://a.example) #ops *b*")

    run_jobs(hurry=True)

    assert "Rename channel here x https a·example ops b, from" in webhook.requests[0]["message"]


def test_only_the_address_that_failed_is_retried_and_it_stays_secret(
    ask, webhook, run_jobs, settings, caplog
):
    with Webhook(failures=2) as flaky:
        settings.KILEARN_NOTIFY_URLS = [flaky.address, webhook.address]
        ask("store")
        run_jobs(hurry=True, reraise=False)

    assert (len(flaky.requests), len(webhook.requests)) == (3, 1)
    assert "Address 1" in caplog.text
    assert "hook-secret" not in caplog.text + str(list(Job.objects.values()))


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's name)
        self.append(envelope)
        return "250 OK"


@pytest.mark.slow
def test_a_request_is_mailed(ask, run_jobs, settings):
    mailbox, port = Mailbox(), free_port()
    sender, to = "kilearn@shop.example", "reviewers@shop.example"
    settings.KILEARN_NOTIFY_URLS = [f"mailto://127.0.0.1:{port}?from={sender}&to={to}"]
    settings.KILEARN_PUBLIC_URL = "https://kilearn.example"
    request = ask("在庫")
    server = Controller(mailbox, hostname="127.0.0.1", port=port)

    server.start()
    try:
        run_jobs(hurry=True)
    finally:
        server.stop()

    [envelope] = mailbox
    mail = message_from_bytes(envelope.content, policy=policy.default)
    assert (envelope.mail_from, envelope.rcpt_tos, mail["Subject"]) == (sender, [to], "kilearn")
    text = mail.get_body(["plain"]).get_content()
    assert "Rename 在庫, from shop agent" in text
    assert f"https://kilearn.example/approvals/{request.pk}/" in text


def test_with_no_address_nothing_is_kept(ask):
    ask("store")

    assert not Notification.objects.exists()


def test_a_projects_own_address_hears_of_no_other(settings, project, other_project, run_jobs):
    with Webhook() as shop:
        settings.KILEARN_NOTIFY_URLS = [f"shop={shop.address}"]
        for each in (project, other_project):
            notify(Phrase("News of %(name)s", {"name": each.name}), project_id=each.pk)
        run_jobs(hurry=True)

    assert [body["message"] for body in shop.requests] == ["News of shop"]
