"""Small made-up histories. A session is a list of calls, each `(tool, input, error, folder)`."""

from datetime import UTC, datetime, timedelta

from learning.mistakes import Call, find_lessons

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed in 0.2s"


def sh(command, error=None, folder="", **more):
    return "Bash", {"command": command, **more}, error and f"Exit code 1\n{error}", folder


def use(tool, error=None, **given):
    return tool, given, error, ""


def read(path, error=None, **more):
    return use("Read", error, file_path=f"ROOT/{path}", **more)


def missing(path):
    return read(path, "File does not exist.")


def edit(path="src/cart.txt"):
    return use("Edit", file_path=f"ROOT/{path}")


def calls_of(*sessions, repository="", first=0):
    """Each session has a checkout of its own, which ROOT stands for. A call takes ten seconds."""
    for number, session in enumerate(sessions, start=first):
        root = f"/home/dev{number}/work/shop"

        def placed(value, root=root):
            return value.replace("ROOT", root) if isinstance(value, str) else value

        for at, (tool, given, error, folder) in enumerate(session):
            yield Call(
                id=f"{number}.{at}",
                session=str(number),
                tool=tool,
                input={name: placed(value) for name, value in given.items()},
                error=placed(error),
                at=START + timedelta(hours=number, seconds=10 * at),
                tokens=100,
                cwd=f"{root}/{folder}".rstrip("/"),
                root=root,
                repository=repository,
            )


def lessons_of(*sessions):
    return find_lessons(calls_of(*sessions))


def lesson_of(*sessions):
    lessons = lessons_of(*sessions)
    assert len(lessons) == 1, [lesson.advice for lesson in lessons]
    return lessons[0]


def twice(*session):
    return session, session
