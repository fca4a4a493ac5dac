import random
import uuid

import pytest

from learning.classification import classify, fingerprint, message_fingerprint, pattern_title


def pattern_of(message, **signals):
    return fingerprint(message=message, classification=classify(message=message, **signals))


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("Order {} was refused", ["7", "123456789", "a3f9c2e1", "01HZX3K9QW", "9caa"]),
        ("Order {} was refused", ["ord_8Kq2LmZx", "ord_77120", "ord_0bc4e9"]),
        ("Timeout {} exceeded", ["500ms", "30000ms", "1.5s", "2 minutes", "1 second"]),
        ("SyncException: {} seconds were not enough", ["5", "403", "500"]),
        ("bad total\nBuild info: revision '{}'", ["abc", "xyz"]),
        ("No such file or directory: '{}'", ["/srv/in/ann.pdf", "/srv/in/bob.pdf"]),
        ("ls: runs/{}.log: No such file or directory", ["9f8e7d6c", "2027-01-02", "1770000000"]),
        ("mktemp left {} behind", ["tmp.QwErTyUiOp", "tmp.asdfGHJKlz", "tmpab_cdxyz"]),
        ("Gave up after {}", ["1 retry", "3 retries"]),
        ("{} failed", ["1 test", "12 tests"]),
        ("Rows {} were skipped", ["3", "3, 4, 19", "10-12"]),
        ("Job died at {}", ["2027-01-02T09:00:00+09:00", "2026-12-31 23:59:59.120", "9:05 PM"]),
        ("Job died on {}", ["Sat, 02 Jan 2027 10:00:00", "Dec 31, 2026", "12/31/2026"]),
        ("Cannot open {}", ["/tmp/tmpab_cd/out.json", r"C:\Temp\x\a.xlsx", "~/a", "src/app"]),
        ("Cannot open {}", ["report.pdf", "./b", "app/(shop)/[id]/page.tsx", "/データ/請求書.csv"]),
        ("Cannot open '{}'", [r"C:\Program Files\A b\c.txt", "/srv/my files/x"]),
        ("ECONNREFUSED {}", ["127.0.0.1:5432", "192.0.2.17:80"]),
        ("HTTP 502 from https://shop.example.com{}", ["/", ":8443/cart/12?x=y", "/a/b"]),
        ('waiting for locator("#row-{}")', ["1", "4821", "a8f3c2"]),
        ('waiting for locator("#row{}edit")', ["2", "3", "41"]),
        ("Pod web-{} was evicted", ["7d9f8b6c4-xkqzp", "5c7b9d-m2n4v"]),
        ("Mail to {} bounced", ["a@example.com", "b.c+d@example.org"]),
        ("Failed (request_id: {} )", ["abcXYZ", "q"]),
        ("ファイル{}を開けません", ["/tmp/a.txt", "/var/b/c.txt"]),
        ("Error: boom\n{}", ["    at a (x.js:1:2)", "    at b (y.js:3:4)\n    at c (z.js:5:6)"]),
        ("bash: -c: line 0: syntax error\nbash: -c: line 0: `{}'", ["ls (a)", "git add (b)"]),
        ("{}npm error Missing script", ["", "Exit code 1\n"]),
        ("Call log:{}", ["\n  - retrying in 20ms" * n for n in (1, 5)]),
    ],
)
def test_failures_that_differ_in_ids_numbers_times_or_paths_are_one_pattern(template, values):
    messages = [template.format(value) for value in values]

    assert len({pattern_of(message) for message in messages}) == 1, list(
        map(pattern_title, messages)
    )


@pytest.mark.slow
def test_generated_names_never_split_a_pattern():
    rng = random.Random(5)

    def suffix(length):
        return "".join(rng.choices("bcdfghjklmnpqrstvwxz2456789", k=length))

    names = [f"sync-{suffix(5)}" for _ in range(500)]
    names += [f"sync-{suffix(rng.choice([9, 10]))}-{suffix(5)}" for _ in range(500)]
    messages = [f'Error from server (NotFound): pods "{name}" not found' for name in names]

    assert len(set(map(pattern_of, messages))) == 1


def test_random_ids_never_split_a_pattern():
    rng = random.Random(3)
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(300)]
    ids.append("0c1d2e3f-e503-4401-a429-5b6c7d8e9f00")
    ids += [f"{rng.getrandbits(bits):0{bits // 4}x}" for bits in (32, 64, 160) for _ in range(300)]

    assert len({pattern_of(f"Upload {each} was lost") for each in ids}) == 1


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("Request failed with status code {}", ["401", "403", "404", "429", "500", "503"]),
        ("{} Server Error", ["500", "503"]),
        ("GET /items -> {}", ["401", "429", "500"]),
        ("Exit code {}", ["1", "127", "137"]),
        ("connect {} 127.0.0.1:80", ["ECONNREFUSED", "ECONNRESET"]),
        ('waiting for locator("{}")', ["#send", "#cancel", "//div[@id='a']", "//div[@id='b']"]),
        ('waiting for locator("{}")', ["#add2cart", "#pay4now", "#tab3nav", "#step1next"]),
        ("no such element: {}", ["[data-id=add2cart]", "[data-id=pay4Now]", "#btn-go2top"]),
        ("no such element: {}", ["#i18n", "#a11y", "#l10n"]),
        ("no such element: {}", ["/html/body/div/a", "/html/body/form/input"]),
        ("""waiting for locator("a[href='{}']")""", ["/cart", "/help"]),
        ("No module named '{}'", ["yaml", "numpy", "win32api", "win32gui"]),
        ("Cannot find module '{}'", ["chart.js", "three.js"]),
        ("Call failed: {}", ['{"status":500}', '{"status":503}', "status=502", "status=504"]),
        ("The server said no ({})", ["500", "502"]),
        ("MCP error {}: no", ["-32601", "-32602"]),
        ("Script stopped ({})", ["-1719", "-1728", "-2147352567", "-2147221008"]),
        ("Stopped: {}", ["exit status 1", "exit status 2", "(os error 2)", "(os error 21)"]),
        ("SQLSTATE[{}]", ["42S02", "23000"]),
        ("error {}: see above", ["TS2345", "TS2322"]),
        ("HTTP 502 from https://{}/a", ["shop.example.com", "mail.example.com"]),
        ("banner " * 300 + "{}", ["wrong total", "wrong date"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_difference_that_changes_the_cause_keeps_patterns_apart(template, values):
    assert len({pattern_of(template.format(value)) for value in values}) == len(values)


def test_one_message_with_two_causes_is_two_patterns_however_they_are_spelled():
    focus, modal = (pattern_of("Click failed", root_cause=c) for c in ("WindowFocus", "Modal"))

    assert focus != modal
    assert focus == pattern_of("Click failed", root_cause="window_focus")


def test_a_text_alone_finds_its_pattern():
    assert message_fingerprint("Job 1 failed") == message_fingerprint("Job 22 failed")
    assert message_fingerprint("Job 1 failed") != message_fingerprint("Job 1 vanished")


def test_a_title_stays_readable():
    message = "\x1b[31mHTTP 503\x1b[0m from <b>utf-8</b> job 9f8e7d6c after 30s,\n  see /var/log/a"

    assert pattern_title(message) == "HTTP 503 from <b>utf-8</b> job … after …, see …"
