from tests.support.transcripts import assistant, shell, user

SESSION = [
    user("Make the login test in src/auth/session.ts pass; see refreshSession."),
    *shell("npm test", error="Token expired"),
    *shell("TZ=UTC npm test", "1 passed"),
    assistant("The clock was the cause."),
]
SECTION = {
    "name": "Freeze the clock",
    "condition": "When a test of the auth layer depends on the time",
    "action": "Fix the time zone and the clock before running it.",
    "reason": "Expiry checks differ between machines.",
    "lines": [2, 3],
}


def teaching(*changes):
    """A reply with one skill for each dict of changes to SECTION."""
    return {"memories": [], "skills": [SECTION | change for change in changes or [{}]]}


def remarks(run):
    return " ".join(str(phrase) for phrase, _ in run.remarks)
