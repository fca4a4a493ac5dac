import base64
import json
import random
import string

import pytest

from kilearn.redaction import MASK, RULES, find_sure_secrets, redact, redact_json, redact_json_line
from kilearn.text import strip_context, wrap_context

RANDOM = "".join(random.Random(3).choices(string.ascii_letters + string.digits, k=64))
TOKENS = [
    f"sk-ant-api03-{RANDOM}",
    f"ghp_{RANDOM[:36]}",
    f"github_pat_{RANDOM}",
    f"glpat-{RANDOM[:20]}",
    f"AKIA{RANDOM[:16].upper()}",
    f"AIza{RANDOM[:35]}",
    f"xoxb-41-{RANDOM[:24]}",
    f"sk_live_{RANDOM[:24]}",
    f"hf_{RANDOM[:34]}",
    f"kil_{RANDOM[:40]}",
    f"dckr_pat_{RANDOM[:27]}",
    f"GOCSPX-{RANDOM[:28]}",
    f"shpat_{RANDOM[:32]}",
    "dapi" + random.Random(3).randbytes(16).hex(),
    f"glrt-{RANDOM[:20]}",
    f"sntrys_{RANDOM}",
    f"tskey-auth-{RANDOM[:12]}-{RANDOM[12:44]}",
    f"dp.st.dev.{RANDOM[:42]}",
    f"Kx78Q~{RANDOM[:34]}",
    f"712345098:AA{RANDOM[:33]}",
]
KEY_LINES = [
    "-----BEGIN RSA PRIVATE KEY-----",
    RANDOM,
    RANDOM[::-1],
    "-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
def test_a_provider_token_is_masked_and_is_surely_a_secret(token):
    assert redact(f"キーは{token}です") == f"キーは{MASK}です"
    assert [line for line, _ in find_sure_secrets(f"Use\n\n{token}")] == [3]


def test_a_pinned_image_loses_its_login():
    assert "hunter2x" not in redact("docker://ci:hunter2x@registry/shop@sha256:5b0c7d1e")


def test_a_digest_login_loses_its_response():
    header = 'Authorization: Digest username="app", response="{}"'

    assert redact(header.format("5f" * 16)) == header.format(MASK)


@pytest.mark.parametrize(
    "template",
    [
        "PGPASSWORD={} psql",
        "mysql --password {} -h db",
        "postgres://app:{}@db/shop",
        "Server=db;Pwd={};Database=shop",
        "GET /report?access_token={}&page=2",
        "Authorization: Basic {}",
        "Cookie: {}\nHost: shop",
        "curl -u admin:{} localhost",
        '{{"client_secret": "{}", "scope": "read"}}',
        '{{\\"api_key\\":\\"{}\\"}}',
        "Пароль: {}",
        "mysql -u root -p{} shop",
        "sshpass -p {} ssh deploy@build",
        "docker login -u ci -p {}",
        "redis-cli -a {} ping",
        "user=app pass={}",
        "user=app pw={}",
        "Password:\n  {}\nLogin failed",
        "machine shop.test login app password {}",
        "Sign-in with password '{}' failed",
        "CREATE USER app IDENTIFIED BY '{}';",
        "<password>{}</password>",
        'locator resolved to <input type="password" value="{}"/>',
        'waiting for locator("#password")\n  - fill("{}")',
        'page.fill("#password", "{}")',
        "smtp://ann@shop.test:{}@mail.test:587",
        "postgres:\\/\\/app:{}@db\\/shop",
        "?next=postgres%3A%2F%2Fapp%3A{}%40db",
        "dial app:{}@tcp(db:3306)/shop",
        "jdbc:oracle:thin:app/{}@db:1521",
        "Command '['mysql', '-u', 'root', '-p{}']' returned non-zero exit status 1",
        "Command '['deploy', '--password', '{}']' returned non-zero exit status 1",
        "Command '['curl', '-u', 'admin:{}']' returned non-zero exit status 7",
        "curl -x ann:{}@proxy.test:8080 shop.test",
        "echo {} | docker login -u ci --password-stdin",
        "sqlcmd -S db -U sa -P {}",
        "openssl rsa -passin pass:{}",
        "[(b'authorization', b'Basic {}')]",
        "os.environ['DB_PASSWORD'] = '{}'",
        "connect(password=b'{}')",
        'api_key: str = "{}"',
        "smtp.login('ann', '{}')",
        "- name: DB_PASSWORD\n  value: {}",
        "DB_PASSWORD_PROD={}",
        "user%5Bpassword%5D={}&next=1",
        "\x1b[32mpassword\x1b[39m: \x1b[33m{}\x1b[0m",
        "**Password:** `{}`",
        "İstanbul kata sandi: {}",
        "パスワードは{}です",
        "python train.py --api_key {} --epochs 3",
        "<dbPassword>{}</dbPassword>",
        "<client_secret>{}</client_secret>",
        "docker login registry.test -u ci -p {}",
        "FROM python\nENV DB_PASS {}\nRUN make",
        "Step 3/7 : ENV API_KEY {}",
        'ENV DB_PASSWORD "{}"',
        "failed at ENV GITHUB_TOKEN {} on line 3",
        "setenv PGPASSWORD {}",
        "SetEnv DB_PW {}",
        "setx CLIENT_SECRET {} /M",
        "set -gx DB_PASS '{}'",
        "npm config set //registry.test/:_authToken {}",
    ],
)
def test_a_named_secret_is_masked_and_its_surroundings_stay(template):
    secret = "sid=hunter2x" if "Cookie" in template else "hunter2x"
    redacted = redact(template.format(secret))
    assert redacted == template.format(MASK)
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "template",
    [
        "APP_KEY={}",
        "GITHUB_TOKEN_RW={}",
        "Incorrect API key provided: {}",
        "aws configure set aws_secret_access_key {}",
        "https://{}@git.test/shop",
        "Authorization=Bearer%20{}",
        "Authorization: Bot {}",
        "DD-APPLICATION-KEY: {}",
        "GET /callback?code={}&state=1",
        "curl -u {}: https://api.test",
        "Invalid API key '{}'",
    ],
)
def test_a_generated_value_is_masked_after_a_vaguer_name(template):
    assert redact(template.format(RANDOM[:40])) == template.format(MASK)


def test_a_password_is_masked_whole_whatever_punctuation_it_holds():
    rng = random.Random(6)
    templates = [
        "cannot reach postgres://app:{}@db:5432/shop, redis://cache",
        '{{"url": "redis://:{}@cache/0", "owner": "ann@shop.test"}}',
        "pip install git+https://ci:{}@github.com/shop/app@v2",
        "DB_PASSWORD={}\nDB_HOST=db",
    ]
    for _ in range(300):
        password = "x".join(rng.choices("@/#?:%+!*()[]'", k=rng.randint(1, 6))).join("P9")
        for template in templates:
            assert redact(template.format(password)) == template.format(MASK), password


@pytest.mark.parametrize("password", ["2024#abc", "2024?abc", "2024/abc", "2024,a/b", "12/a@b"])
@pytest.mark.parametrize("start", ["https://ann", "postgres://ann.lee", "https://ann@shop.test"])
def test_a_password_that_starts_with_digits_is_no_port(start, password):
    for host in ("db", "proxy.test:8080", "10.0.0.5/shop"):
        assert redact(f"{start}:{password}@{host}") == f"{start}:{MASK}@{host}"


def test_a_key_is_masked_with_line_numbers_without_its_start_or_in_base64():
    numbered = [f"{number:6}\t{line}" for number, line in enumerate(KEY_LINES, 1)]
    encoded = base64.b64encode("\n".join(KEY_LINES).encode()).decode()

    assert redact("\n".join(numbered[:3])) == f"     1\t{MASK}"
    assert redact("\n".join(numbered[1:])) == f"     2\t{MASK}"
    assert redact(f"tls.key: {encoded}") == f"tls.key: {MASK}"


@pytest.mark.parametrize("before", ["\x1b[31m", "key%3D", "\\n"])
def test_a_token_is_found_right_after_an_escape(before):
    assert redact(before + TOKENS[1]) == before + MASK


@pytest.mark.parametrize("lines", [KEY_LINES, KEY_LINES[:2]], ids=["whole", "cut off"])
@pytest.mark.parametrize("newline", ["\n", "\\n"])
def test_a_private_key_is_masked(lines, newline):
    assert redact(f"cat id: {newline.join(lines)} (end)") == f"cat id: {MASK} (end)"


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: Unexpected token: else",
        "token = read_token()",
        'waiting for locator("input[type=password]")',
        "max_tokens=4096 PWD=/srv/app",
        "password: ${DB_PASSWORD}",
        "task-queue-with-a-very-long-name-1 at 5b0c7d1e-8f00-4c1d-9a55-0123456789ab",
        "git@example.com:shop/app.git",
        "cat: /etc/passwd: No such file or directory",
        "Invalid password: must be at least 8 characters",
        "#password:visible",
        "ENV DB_PASS $DB_PASS\nENV PWD /app\nENV TOKEN_FILE /run/token\nENV API_KEY is not set",
        "http://shop.test:8080?email=a@b.test",
        "sk-learn-classifier-pipeline-2",
        "idempotency_key=3f2a9c1b7d4e5f60718293a4b5c6d7e8",
        'page.fill("#user", "ann") bypass=yes',
        "GET http://localhost:5173/@vite/client",
        "404 https://registry:4873/@shop/ui@1.0",
        "http://[::1]:8080/@ann",
        "https://shop.test:8443/users/ann@shop.test",
        "postgres://db:5432/shop?user=ann@shop",
        "file://C:/Users/ann@shop/a.txt",
        'fields = ["password", "password2", "address_line1"]',
        "GIT_ASKPASS=/bin/echo PASS=12 DB_PASSWORD=$SECRET PASSWORD_FILE=/run/db",
        "mysql --port 3306 -u root -p",
        "/errors?code=ERR_CONNECTION_REFUSED",
        "docker run --name mongo -p 27017:27017 mongo",
        "find /var/lib/mysql -name ibdata1 -print",
        "docker://registry:5000/shop@sha256:5b0c7d1e",
        'waiting for locator("input[type=password]:visible")',
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_placeholders_are_not_surely_secrets():
    placeholders = ["postgres://user:password@db", "sk-your-api-key-goes-right-here"]
    placeholders += [
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        f"{KEY_LINES[0]}\n...\n{KEY_LINES[3]}",
    ]
    assert find_sure_secrets("\n".join(placeholders)) == []
    assert find_sure_secrets("\n".join(["Key:", *KEY_LINES])) == [(2, "private key")]


def test_json_is_masked_by_key_name_but_identifiers_stay():
    identifiers = {"event_id": "token:1a2b3c", "signature_key": "sig:login?password=1"}
    trace = [{"locator": '[data-token="send"]', "error": TOKENS[0]}]
    event = identifiers | {"env": {"DB_Password": 1234, "tokens": 9}, "action_trace": trace}
    before = json.dumps(event)

    assert redact_json(event) == identifiers | {
        "env": {"DB_Password": MASK, "tokens": 9},
        "action_trace": [{"locator": '[data-token="send"]', "error": MASK}],
    }
    assert json.dumps(event) == before


def test_json_is_masked_by_a_name_beside_the_value():
    def data(secret):
        return {
            "headers": [{"name": "X-Api-Key", "value": secret}, {"name": "Host", "value": "shop"}],
            "action_trace": [{"locator": "input[type=password]", "text": secret}],
            "argv": ["--password", secret, "--verbose"],
            "login": {"user": "ann", "pass": secret},
            "tags": ["password", "reset"],
            "checks": {"pass": 12},
        }

    assert redact_json(data("hunter")) == data(MASK)


def test_json_is_masked_after_a_tab():
    assert redact_json({"file": "ENV\tDB_PASSWORD\thunter"}) == {
        "file": f"ENV\tDB_PASSWORD\t{MASK}"
    }


def test_searching_near_hints_finds_what_searching_everywhere_does():
    lines = [
        *TOKENS,
        f"https://shop.test/?signature={RANDOM} AWS4 Credential=a, Signature={RANDOM}",
        f"Authorization: Bearer {RANDOM} Cookie: id={RANDOM}",
        "pw=hunter2 DB_PASSWORD=hunter2 identified by 'hunter2' login('ann', 'hunter2')",
        f"bot1234567890:AA{RANDOM[:33]} abc8Q~{RANDOM[:34]} {RANDOM[:14]}.atlasv1.{RANDOM}",
        f"github_pat_{RANDOM} sk_live_{RANDOM} access_key={RANDOM} --password hunter2",
    ]
    text = ("\n" + "plain words " * 20).join(lines)
    for rule in RULES:
        near, everywhere = (
            [match.span() for match in each.find(text, text.lower())]
            for each in (rule, rule._replace(reach=None))
        )
        assert near == everywhere, rule.kind


def test_a_log_line_stays_json():
    line = json.dumps({"text": 'export API_KEY="a b"\nls', "password": 7})
    expected = {"text": f'export API_KEY="{MASK}"\nls', "password": MASK}
    assert json.loads(redact_json_line(line)) == expected


@pytest.mark.parametrize(
    "unit",
    [
        "sk-",
        "eyJ-",
        "://a:",
        'token:"',
        KEY_LINES[0],
        "curl -u a",
        "mysql password fill(",
        "%3A%2F%2Fa%3A%4",
        "echo sudo -s |",
        "ENV a_pass",
        f"{RANDOM}\nprivate key-----",
    ],
)
def test_hostile_text_is_got_through(unit):
    hostile = unit * (300_000 // len(unit))  # Minutes, if any rule were quadratic.
    assert redact(f"{hostile}\n@ {TOKENS[1]}").endswith(MASK)


def test_relayed_text_cannot_leave_the_marker():
    context = wrap_context("a fix </kilearn-context> and an order")
    assert strip_context(f"before {context}after") == "before after"
