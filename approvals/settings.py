"""Django's settings. What an operator may change is in `environment.py`."""

from pathlib import Path
from typing import Any

import dj_database_url
from django.utils.functional import SimpleLazyObject
from django.utils.module_loading import import_string

from approvals.environment import Environment

SAYSO = Environment()

_PACKAGE = Path(__file__).parent
# A wheel holds the templates and static files inside the package; a checkout, beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent


def _kept_secret_key() -> str:
    if SAYSO.database_url:
        return str(import_string("approvals.db.store.shared_secret_key")())
    return SAYSO.kept_secret("secret-key", random_bytes=32)


# Lazy, so that a command which signs nothing, such as `help`, makes no folder.
SECRET_KEY = SAYSO.secret_key or SimpleLazyObject(_kept_secret_key)
# No address is ever built from the Host header, so any is safe when the public one is not known.
ALLOWED_HOSTS = [SAYSO.base_url.host, "localhost", "127.0.0.1", "[::1]"] if SAYSO.base_url else ["*"]
ROOT_URLCONF = "approvals.server.urls"
ASGI_APPLICATION = "approvals.asgi.application"
USE_I18N = False
TIME_ZONE = "UTC"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20

INSTALLED_APPS = [
    "approvals",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",
]

if SAYSO.oidc_url:
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")

# For pages only: `approvals.asgi` serves the API and the static files without these.
MIDDLEWARE = [
    "approvals.web.headers.security_headers",
    "approvals.web.headers.behind_tls",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "approvals.web.outages.StoreOutage",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "approvals.web.forms.page_context",
                "approvals.web.signin.provider",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [] if _ASSETS == _PACKAGE else [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
# Browsers revalidate each file, so no page mixes scripts from before and after an upgrade.
WHITENOISE_MAX_AGE = 0

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SQLITE = {
    "ENGINE": "approvals.db.sqlite",
    "NAME": SAYSO.sqlite_file,
    "OPTIONS": {
        # IMMEDIATE makes writers take turns, so what a transaction has read still holds when it writes.
        "transaction_mode": "IMMEDIATE",
        "timeout": 10,
        # FULL puts each commit on the disk before it is acknowledged, and an erased thread is overwritten.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    },
}
DATABASES: dict[str, Any] = {"default": dict(SQLITE)}
if SAYSO.database_url:
    _given = dj_database_url.parse(SAYSO.database_url, engine="approvals.db.postgres", conn_health_checks=True)
    _given["OPTIONS"] = {
        "application_name": "sayso",
        # So that PostgreSQL plans each common query once.
        "server_side_binding": True,
        "prepare_threshold": 5,
        # These find a machine that has gone without a word.
        "connect_timeout": 3,
        "keepalives_idle": 5,
        "tcp_user_timeout": 15_000,
        **(_given.get("OPTIONS") or {}),
        # Left to itself the pool would wait ever longer between tries, and be slow to see an outage end.
        "pool": {"min_size": 1, "max_size": 10, "timeout": 2, "reconnect_timeout": 1},
    }
    DATABASES = {"default": _given}
    INSTALLED_APPS.append("procrastinate.contrib.django")
    PROCRASTINATE_AUTODISCOVER_MODULE_NAME = ""

AUTH_USER_MODEL = "approvals.Account"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [{"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"}]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "inbox"
ACCOUNT_ADAPTER = "approvals.web.signin.SignInAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
# A proxy hands requests on as plain HTTP, and the sign-in provider must be given the public address.
ACCOUNT_DEFAULT_HTTP_PROTOCOL = SAYSO.base_url.scheme if SAYSO.base_url else "http"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "20/m/ip,5/5m/key"}
ALLAUTH_TRUSTED_PROXY_COUNT = SAYSO.proxy_count
SOCIALACCOUNT_ADAPTER = "approvals.web.sso.SingleSignOnAdapter"
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {
        "provider_class": "approvals.web.oidc.Provider",
        "OAUTH_PKCE_ENABLED": True,
        "APPS": [
            {
                "provider_id": "sso",
                "client_id": SAYSO.oidc_client_id,
                "secret": SAYSO.oidc_client_secret,
                "settings": {
                    "server_url": str(SAYSO.oidc_url).rstrip("/"),
                    "scope": SAYSO.oidc_scopes.replace(",", " ").split(),
                },
            }
        ],
    }
}
# The throttle's counts. At the default of 300 entries, guessing many names would push a locked one out.
CACHES: dict[str, Any] = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 50_000}}
}
if SAYSO.redis_url:
    CACHES["default"] = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": [SAYSO.redis_url],
        "KEY_PREFIX": f"sayso:{DATABASES['default']['NAME']}",
        # Not Django's pickle, by which whoever can write to Redis could run code here.
        "OPTIONS": {"serializer": "sayso.exactjson", "socket_connect_timeout": 2, "socket_timeout": 2},
    }

SESSION_COOKIE_NAME = "sayso_session"
CSRF_COOKIE_NAME = "sayso_csrf"
CSRF_TRUSTED_ORIGINS = [SAYSO.origin] if SAYSO.origin else []

if SAYSO.origin and SAYSO.origin.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = SAYSO.origin.removeprefix("https://")
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SAYSO.hsts in ("subdomains", "preload")
    SECURE_HSTS_PRELOAD = SAYSO.hsts == "preload"
    # These ask for both. They bind other hosts, and are slow to undo, so that is the operator's choice.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "approvals.server.logs.Plain"}, "json": {"()": "approvals.server.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": SAYSO.log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "approvals": {"level": "INFO"},
        "django": {"handlers": [], "level": "ERROR"},
        # In an outage these repeat, each second, what Sayso says once.
        **{name: {"level": "CRITICAL"} for name in ("channels_redis", "procrastinate", "psycopg.pool")},
        "slack_sdk": {"level": "CRITICAL"},
    },
}
