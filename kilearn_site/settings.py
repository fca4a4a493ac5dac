"""Django's settings. Operators set only the `KILEARN_*` variables of docs/reference/settings.md."""

from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from kilearn_core.redaction import parse_patterns
from kilearn_site import environment as env
from kilearn_site.environment import open_data_directory, read_secret_key

django_stubs_ext.monkeypatch()  # Lets annotations say ModelAdmin[Event] and ModelForm[Skill].

# --- kilearn ---

KILEARN_HOME = open_data_directory(env.read("HOME", Path, Path("~/.kilearn")))
KILEARN_PUBLIC_URL = env.read("PUBLIC_URL", env.origin, "")
KILEARN_TIME_ZONE = env.read("TIME_ZONE", env.time_zone, "")
KILEARN_WEB_WORKERS = env.read("WEB_WORKERS", env.count, 2)
KILEARN_BROKER_URL = env.read("BROKER_URL", str, "")
# A public address means a proxy in front, and kilearn listens on loopback.
_local_proxy = env.networks("127.0.0.0/8 ::1" if KILEARN_PUBLIC_URL else "")
KILEARN_TRUSTED_PROXIES = env.read("TRUSTED_PROXIES", env.networks, _local_proxy)

KILEARN_OIDC_ISSUER = env.read("OIDC_ISSUER", env.web_url, "")
KILEARN_OIDC_CLIENT_ID = env.read("OIDC_CLIENT_ID", str, "")
KILEARN_OIDC_CLIENT_SECRET = env.read("OIDC_CLIENT_SECRET", str, "")
KILEARN_OIDC_SCOPES = env.read("OIDC_SCOPES", str, "profile email")
KILEARN_OIDC_RULES = env.read("OIDC_RULES", env.access_rules, env.access_rules(""))
KILEARN_OIDC_ACCESS_CLAIM = env.read("OIDC_ACCESS_CLAIM", str, "")
if KILEARN_OIDC_ISSUER and not KILEARN_OIDC_CLIENT_ID:
    raise ImproperlyConfigured("KILEARN_OIDC_ISSUER needs KILEARN_OIDC_CLIENT_ID too.")

KILEARN_MODEL = env.read("MODEL", env.model_name, "")
KILEARN_MODEL_URL = env.read("MODEL_URL", env.web_url, "")
KILEARN_MODEL_KEY = env.read("MODEL_KEY", str, "")
KILEARN_DRAFT_SECONDS = env.read("DRAFT_SECONDS", env.amount, 300.0)
KILEARN_LEARNER_MODEL = env.read("LEARNER_MODEL", env.model_name, "")
KILEARN_LEARNER_DAILY_TOKENS = env.read("LEARNER_DAILY_TOKENS", env.count, 500_000)

KILEARN_AGENT = env.read("AGENT", env.agent_name, "")
KILEARN_AGENT_URL = env.read("AGENT_URL", env.web_url, "")
KILEARN_AGENT_KEY = env.read("AGENT_KEY", str, "")
KILEARN_AGENT_COMMAND = env.read("AGENT_COMMAND", str, "")
KILEARN_SANDBOX = env.read("SANDBOX", env.switch, True)
KILEARN_SANDBOX_PATHS: list[Path] = env.read("SANDBOX_PATHS", env.existing_paths, [])
KILEARN_SANDBOX_ENV: list[str] = env.read("SANDBOX_ENV", env.words, [])
KILEARN_EVAL_CASE_SECONDS = env.read("EVAL_CASE_SECONDS", env.amount, 60.0)
KILEARN_EVAL_TOTAL_SECONDS = env.read("EVAL_TOTAL_SECONDS", env.amount, 120.0)
KILEARN_EVAL_MAX_SECONDS = env.read("EVAL_MAX_SECONDS", env.amount, 1800.0)
KILEARN_EVAL_MAX_COST = env.read("EVAL_MAX_COST", env.amount, 20.0)
KILEARN_IMPROVE_MAX_RUNS = env.read("IMPROVE_MAX_RUNS", env.count, 100)
KILEARN_EVAL_CONCURRENCY = env.read("EVAL_CONCURRENCY", env.count, 4)

KILEARN_HALF_LIFE_DAYS = {
    "/desktop": 7.0,
    "/code": 30.0,
    "/research": 90.0,
    "*": 30.0,
    **env.read("HALF_LIFE_DAYS", env.amounts_by_name, dict[str, float]()),
}

KILEARN_NOTIFY_URLS: list[str] = env.read("NOTIFY_URLS", str.split, [])
KILEARN_MAX_PENDING_PER_KEY = env.read("MAX_PENDING_PER_KEY", env.count, 50)
KILEARN_DAILY_EVENTS_PER_KEY = env.read("DAILY_EVENTS_PER_KEY", env.count, 1_000_000)
KILEARN_DAILY_MB_PER_KEY = env.read("DAILY_MB_PER_KEY", env.amount, 1000.0)
KILEARN_REDACT_PATTERNS: list[str] = env.read("REDACT_PATTERNS", parse_patterns, [])
KILEARN_REQUEST_EXPIRY_DAYS = env.read("REQUEST_EXPIRY_DAYS", env.amount, 30.0)

# `kilearn demo` creates this file, so that the pages can say that the data is made up.
KILEARN_DEMO = (KILEARN_HOME / "demo").exists()

# Where links point when there is no public URL and no request. `kilearn serve` records it.
LISTEN_URL_FILE = KILEARN_HOME / "url"
LISTEN_URL = LISTEN_URL_FILE.read_text() if LISTEN_URL_FILE.exists() else "http://127.0.0.1:8000"

# --- Apps ---

# The two functions of `skills` that `learning` calls, since it may not import them. One tells which
# versions of a skill existed when. The other is told when failures move to another pattern.
SKILL_HISTORY_READER = "skills.serving.read_history"
PATTERN_FOLLOWER = "skills.automation.effects.follow_pattern"

# These two lists are imported when they are first needed. Most commands need neither.
APPROVAL_HANDLERS = [
    "learning.memory.lessons.review.LessonHandler",
    "learning.memory.services.MemoryHandler",
    "skills.inbox.SkillHandler",
]
JOB_MODULES = [
    "approvals.jobs",
    "approvals.notifications",
    "kilearn_core.db.sizes",
    "kilearn_core.jobs.running",
    "kilearn_site.erasure.retention",
    "kilearn_site.erasure.services",
    "learning.events.clock_jumps",
    "learning.events.rebuild",
    "learning.events.time_zone",
    "learning.memory.lessons.search",
    "learning.memory.summaries",
    "learning.stats.recount",
    "skills.automation.jobs",
    "skills.jobs",
]

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",  # urls.py loads its pages, so commands do not.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "template_partials",
    "kilearn_core",
    "approvals",
    "learning",
    "learning.transcripts",
    "learning.memory",
    "skills",
]

MIDDLEWARE = [
    "kilearn_site.fast_path.middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "kilearn_site.middleware.ReaderLanguage",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "kilearn_site.middleware.SignInRequired",
    "kilearn_site.middleware.OwnProjectsOnly",
    "kilearn_site.middleware.RefusalPages",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "kilearn_site.urls"
WSGI_APPLICATION = "kilearn_site.wsgi.application"

# --- Storage ---

SQLITE_PATH = KILEARN_HOME / "kilearn.sqlite3"
_sqlite: dict[str, object] = {
    "ENGINE": "kilearn_core.db.sqlite",
    "NAME": SQLITE_PATH,
    "OPTIONS": {
        # Services read before they write, and only an IMMEDIATE transaction can wait its turn.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON;"
            "PRAGMA secure_delete=ON;"  # Only some builds overwrite deleted rows by default.
            "PRAGMA cache_size=-8000;"  # In KiB: the pages that a batch of reports changes.
            # Reports rewrite the same few pages, and a checkpoint copies only the last of each.
            "PRAGMA wal_autocheckpoint=10000; PRAGMA journal_size_limit=67108864"
        ),
    },
}
DATABASES: dict[str, dict[str, Any]] = {
    "default": {**env.read("DATABASE_URL", env.postgres, _sqlite), "CONN_MAX_AGE": None}
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = KILEARN_BROKER_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = {} if KILEARN_BROKER_URL else {"polling_interval": 0.05}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "kilearn"  # A worker discards the tasks that it does not know.
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

# --- Security ---

DEBUG = False
SECRET_KEY = env.read("SECRET_KEY", str, "") or read_secret_key(KILEARN_HOME)
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20  # A 15 MB skill fits, in base64.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

# Naming the hosts stops a web page from reaching a loopback server through DNS rebinding.
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    *env.read("ALLOWED_HOSTS", env.words, list[str]()),
]
if KILEARN_PUBLIC_URL:
    ALLOWED_HOSTS.append(str(urlsplit(KILEARN_PUBLIC_URL).hostname))
    CSRF_TRUSTED_ORIGINS = [KILEARN_PUBLIC_URL]
if KILEARN_PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

AUTH_USER_MODEL = "kilearn_core.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
# Cookies ignore ports, so the default names would collide with other Django sites on localhost.
SESSION_COOKIE_NAME = "kilearn_session"
CSRF_FAILURE_VIEW = "kilearn_site.error_pages.csrf_failure"

AXES_CLIENT_IP_CALLABLE = "kilearn_core.auth.lockout.client_address"
AXES_LOCKOUT_PARAMETERS = "kilearn_core.auth.lockout.lockout_parameters"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"

# --- Pages ---

# A wheel carries templates, static files and translations inside this package.
_package = Path(__file__).parent
ASSETS = _package if (_package / "templates").is_dir() else _package.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A template in `site` extends the app's template of the same name, with other apps' parts.
        "DIRS": [ASSETS / "templates" / "site", ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["kilearn_core.web.tags", "kilearn_site.navigation"],
        },
    }
]

FORM_RENDERER = "kilearn_core.web.forms.Renderer"

STATIC_URL = "/static/"
# Ninja's are for the API's reference. As an installed app, it would add a tenth to each command.
_ninja = Path(str(find_spec("ninja").origin)).parent  # type: ignore[union-attr]
STATICFILES_DIRS = [ASSETS / "static", _ninja / "static"]
WHITENOISE_USE_FINDERS = True  # Served from where they are installed: no collectstatic step.

LANGUAGE_CODE = "en"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LANGUAGE_COOKIE_SAMESITE = "Lax"
LANGUAGES = [("en", "English"), ("ja", "日本語")]
LOCALE_PATHS = [ASSETS / "locale"]
TIME_ZONE = KILEARN_TIME_ZONE or "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacted": {
            "class": "kilearn_site.logs.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacted"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apprise": {"level": "CRITICAL"},  # It quotes a wrong URL, which holds a secret.
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # A refused request is not a server error.
    },
}
