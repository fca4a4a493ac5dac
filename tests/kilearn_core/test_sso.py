"""Single sign-on against a real provider on loopback, and lockouts behind a proxy."""

from ipaddress import ip_network

import httpx2
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.lockout import MAX_ADDRESSES
from kilearn_core.auth.people import create_user, update_user
from kilearn_core.models import User
from kilearn_site.environment import access_rules
from tests.support.server import PASSWORD

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

RULES = """
groups cn=leads,dc=corp = reviewer@shop
email *@example.com = viewer@billing; groups ops = admin
"""


@pytest.fixture(scope="module")
def provider():
    with run_server_in_thread() as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture
def sign_on(provider, settings, monkeypatch, project, other_project, admin):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    settings.KILEARN_OIDC_ISSUER, settings.KILEARN_OIDC_CLIENT_ID = provider, "kilearn"
    settings.KILEARN_OIDC_CLIENT_SECRET = "not-checked"
    settings.KILEARN_OIDC_RULES = access_rules(RULES)

    def sign_on(subject, *, then="/skills/", finished_by=None, **claims):
        browser = Client()
        httpx2.put(f"{provider}/users/{subject}", json=claims, trust_env=False).raise_for_status()
        away = browser.get("/accounts/sso/", {"next": then}).url
        back = httpx2.post(away, data={"sub": subject}, trust_env=False).headers["Location"]
        return (finished_by or browser).get(back)

    return sign_on


def access_of(name):
    person = User.objects.get(username=name)
    return person.role, dict(person.memberships.values_list("project__name", "role"))


def test_the_rules_give_a_new_person_their_projects(sign_on):
    claims = {"email": "dev@example.com", "email_verified": True, "groups": ["cn=leads,dc=corp"]}

    answer = sign_on("1", preferred_username="dev", **claims)

    assert (answer.url, answer.client.get(answer.url).status_code) == ("/skills/", 200)
    assert access_of("dev") == ("", {"shop": "reviewer", "billing": "viewer"})


def test_a_claim_can_name_the_access_itself(sign_on, settings):
    settings.KILEARN_OIDC_ACCESS_CLAIM = "realm_access.roles"

    sign_on("dev", realm_access={"roles": ["offline_access", "viewer", "reviewer@shop"]})

    assert access_of("dev") == ("viewer", {"shop": "reviewer"})


@pytest.mark.parametrize(
    "claims",
    [
        {},
        {"email": "dev@example.com"},
        {"email": "a@example.com.evil.test", "email_verified": True},
    ],
)
def test_nobody_gets_in_by_default(sign_on, claims):
    assert sign_on("stranger", **claims).status_code == 403
    assert User.objects.count() == 1


def test_a_lost_claim_takes_the_access_away(sign_on):
    earlier = sign_on("dev", groups=["cn=leads,dc=corp"]).client

    assert sign_on("dev", groups=[]).status_code == 403
    assert access_of("dev") == ("", {})
    assert "shop" not in earlier.get("/keys/").text


def test_a_disabled_person_stays_out(sign_on):
    sign_on("dev", groups=["ops"])
    update_user(actor=OPERATOR, user=User.objects.get(username="dev"), role="", is_active=False)

    assert sign_on("dev", groups=["ops"]).status_code == 403


def test_choosing_an_existing_name_at_the_provider_gives_another_account(sign_on):
    sign_on("2", preferred_username="Admin", groups=["cn=leads,dc=corp"])

    assert (access_of("admin"), access_of("Admin-2")[0]) == (("admin", {}), "")


def test_a_sign_in_ends_only_in_the_browser_that_began_it_and_on_this_site(sign_on):
    assert sign_on("dev", groups=["ops"], finished_by=Client()).status_code == 403
    assert sign_on("dev", groups=["ops"], then="//elsewhere.test/").url == "/"


@pytest.fixture
def guess(settings):
    create_user(actor=OPERATOR, username="ops", role="admin", password=PASSWORD)
    settings.KILEARN_TRUSTED_PROXIES = [ip_network("127.0.0.1")]

    def guess(password, forwarded, peer="127.0.0.1"):
        browser = Client(REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded})
        answer = browser.post("/accounts/login/", {"username": "ops", "password": password})
        return answer.status_code

    return guess


def test_behind_a_proxy_guesses_lock_out_only_the_guesser(guess):
    for made_up in range(5):
        guess("wrong", f"10.0.0.{made_up}, 192.0.2.1")

    assert [guess(PASSWORD, "192.0.2.1"), guess(PASSWORD, "192.0.2.2")] == [429, 302]


def test_only_a_trusted_proxy_can_name_the_address(guess):
    for made_up in range(5):
        guess("wrong", f"10.0.0.{made_up}", peer="192.0.2.1")

    assert guess(PASSWORD, "10.0.0.9", peer="192.0.2.1") == 429


def test_guesses_from_very_many_addresses_lock_the_name(guess):
    for made_up in range(MAX_ADDRESSES):
        guess("wrong", f"10.0.0.{made_up}")

    assert guess(PASSWORD, "10.0.1.1") == 429
