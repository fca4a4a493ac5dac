"""The real settings, on a throwaway home and with none of the developer's own variables."""

import atexit
import gc
import os
import shutil
import sys
import tempfile

for name in [name for name in os.environ if name.startswith("KILEARN_")]:
    if not name.startswith("KILEARN_TEST_"):
        del os.environ[name]

# The tests start hundreds of programs. Without bytecode, each would compile kilearn again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

gc.set_threshold(50_000, 50)  # At the usual 700, collecting adds a sixth to the imports.

os.environ["KILEARN_HOME"] = home = tempfile.mkdtemp(prefix="kilearn-tests-")
os.environ["KILEARN_DATABASE_URL"] = os.environ.get("KILEARN_TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, home, ignore_errors=True)

from kilearn_site.settings import *  # noqa: E402, F403
from kilearn_site.settings import DATABASES, SQLITE_PATH  # noqa: E402

del os.environ["KILEARN_HOME"], os.environ["KILEARN_DATABASE_URL"]

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, not memory, so that threads lock and wait as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": str(SQLITE_PATH.with_name("test.sqlite3"))}
DATABASES["default"]["CONN_MAX_AGE"] = 0

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Else every test client would index the static files first.
