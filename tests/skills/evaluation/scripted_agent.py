"""A command-line agent that does what its input says. Its argument is a folder of notes to it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

notes, task = Path(sys.argv[1]), json.load(sys.stdin)["input"]
SLEEP = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]


def start_children():
    """One in its process group, and one detached as agents detach their shells and browsers."""
    for detached in (False, True):
        subprocess.Popen([*SLEEP, notes], start_new_session=detached)


if task == "look around":
    files = sorted(str(path) for path in Path().rglob("*") if path.is_file())
    print(json.dumps({"answer": {"files": files, "environment": sorted(os.environ)}}))
elif task == "leave children":
    start_children()
    print("done")
elif task == "hang" and not (notes / "carry on").exists():
    start_children()
    time.sleep(600)
elif task == "flood":
    while True:
        print("done " * 10_000)
elif task == "crash":
    sys.exit("out of credit")
else:
    print("done")
