"""Settings, all from the environment. docs/configuration.md lists each variable."""

import hmac
from pathlib import Path
from urllib.parse import urlsplit

import environ

from ledger.core.timings import PACES
from refunds.agent.drafters.model_settings import model_variables
from refunds.common.environment.data_dir import data_dir, settings_file
from refunds.common.environment.issuers import issuer_in
from refunds.common.environment.variables import database_in, mail_in, one_of, whole_number

env = environ.Env()
DATA_DIR = data_dir()
if settings_file(DATA_DIR).is_file():
    env.read_env(settings_file(DATA_DIR))

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent.parent
ASSET_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

# Secrets have no defaults. Left empty, they let `demo` and `help` start, and fail on first use.
SECRET_KEY = env.str("REFUND_DESK_SECRET_KEY", default="")
SIGNING_KEYS = env.list("REFUND_DESK_SIGNING_KEYS", default=[])
ENCRYPTION_KEYS = env.list("REFUND_DESK_ENCRYPTION_KEYS", default=[])

PUBLIC_URL = env.str("REFUND_DESK_URL", default="http://127.0.0.1:8000").rstrip("/")
PACE = one_of("REFUND_DESK_PACE", PACES, default="production")
SANDBOX_URL = env.str("REFUND_DESK_SANDBOX_URL", default="")
SANDBOX_API_KEY = env.str("SANDBOX_API_KEY", default="")
REDIS_URL = env.str("REDIS_URL", default="")
# The same on all of a desk's machines, and on no other desk: a copy that is made for a trial has another address.
REDIS_PREFIX = f"refund-desk:{hmac.digest(SECRET_KEY.encode(), PUBLIC_URL.encode(), 'sha256')[:8].hex()}:"
# Checked when a case is drafted, so that a mistake here sends cases to staff and stops nothing else.
MODEL_VARIABLES = model_variables()

_public = urlsplit(PUBLIC_URL)
# Only a desk that has a sandbox, and that no other machine can address, is not production.
PRODUCTION = not (SANDBOX_URL and _public.hostname in ("127.0.0.1", "localhost"))
if PRODUCTION:
    SANDBOX_URL = ""  # Without it there is no demo route.
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _public.scheme == "https"
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
PORT = whole_number("REFUND_DESK_PORT", default=8000)
# Only these are believed when they say who the visitor is, and that they came over https.
PROXIES = [each.strip() for each in env.list("REFUND_DESK_PROXIES", default=["127.0.0.1"])]
ALLOWED_HOSTS = [_public.hostname or "", "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "pgtrigger",
    "template_partials",
    "simple_history",
    "ledger",
    "approvals",
    "refunds.access.callers",
    "refunds.access.identity",
    "refunds.access.invitations",
    "refunds.cases",
    "refunds.channels",
    "refunds.compliance.audit",
    "refunds.compliance.privacy",
    "refunds.config",
    "refunds.connectors.mailbox",
    "refunds.connectors.shopify",
    "refunds.connectors.slack",
    "refunds.connectors.woocommerce",
    "refunds.connectors.zendesk",
    "refunds.console",
    "refunds.finance.closing",
    "refunds.finance.statements",
    "refunds.local",
    "refunds.notices",
    "refunds.operating",
    "refunds.orders.imports",
    "refunds.orders.syncing",
    "refunds.orders.write_back",
    "refunds.recalls",
    "refunds.teamwork",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "refunds.console.signing_in.sign_in.ExplainUnverified",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.l10n",
                "django.templatetags.static",
                "template_partials.templatetags.partials",
                "refunds.console.templatetags.desk",
            ],
        },
    }
]

# The refund form has a field for each of an order's lines, of which there may be 1,000.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 1100

# refunds.config.asgi serves these straight from the package, so no install needs a collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_ROOT / "static"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        **{f"{kind}-src": ["'self'"] for kind in ("script", "style", "img", "font", "connect")},
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_ADAPTER = "refunds.console.signing_in.sign_in.AccountAdapter"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_SESSION_REMEMBER = True
# A whole office may share one address. The limit that stops guessing is the one per account.
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/m/ip,5/5m/key", "reauthenticate": "5/m/user"}
ACCOUNT_RATE_LIMITS["approval_code"] = "5/5m/user,20/d/user"
ACCOUNT_RATE_LIMITS["sign_in_code"] = "20/d/user"
ACCOUNT_REAUTHENTICATION_METHODS = {"password", "mfa"}
ACCOUNT_EMAIL_NOTIFICATIONS = True
IDLE_MINUTES = max(whole_number("REFUND_DESK_IDLE_MINUTES", default=30), 2)

_FACTORS = "refunds.access.identity.second_factors"
MFA_ADAPTER = f"{_FACTORS}.MFAAdapter"
MFA_FORMS = {
    "authenticate": f"{_FACTORS}.CodeForm",
    "reauthenticate": f"{_FACTORS}.CodeAgainForm",
    "authenticate_webauthn": f"{_FACTORS}.PasskeyForm",
    "reauthenticate_webauthn": f"{_FACTORS}.PasskeyAgainForm",
    "add_webauthn": f"{_FACTORS}.AddPasskeyForm",
}
MFA_SUPPORTED_TYPES = ["webauthn", "totp", "recovery_codes"]
MFA_WEBAUTHN_USER_VERIFICATION = "required"
MFA_TOTP_ISSUER = "Refund Desk"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODE_DIGITS = 12
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_ALLOW_UNVERIFIED_EMAIL = True  # Nobody signs up, or changes their address.
# allauth's would take the password. See refunds.console.signing_in.security_pages.
MFA_REAUTHENTICATION_REQUIRED = False

SOCIALACCOUNT_ADAPTER = "refunds.console.signing_in.provider.ProviderAdapter"
OIDC = {
    "issuer": issuer_in("REFUND_DESK_OIDC_ISSUER"),
    "client_id": env.str("REFUND_DESK_OIDC_CLIENT_ID", default=""),
    "client_secret": env.str("REFUND_DESK_OIDC_CLIENT_SECRET", default=""),
    "name": env.str("REFUND_DESK_OIDC_NAME", default="single sign-on"),
}
MCP_ISSUER = issuer_in("REFUND_DESK_MCP_ISSUER")

# allauth counts tries in the cache. In PostgreSQL, all web servers share the count and it outlives Redis.
CACHES = {
    "default": {
        "BACKEND": "refunds.config.cache.PlainDataCache",
        "LOCATION": "console_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator", "OPTIONS": {"user_attributes": ["email", "name"]}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 60 * 60
SESSION_ENGINE = "refunds.access.identity.session_store"
SESSION_COOKIE_AGE = 12 * 60 * 60
CSRF_FAILURE_VIEW = "refunds.console.signing_in.sign_in.csrf_failure"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"

DATABASES = {"default": database_in("DATABASE_URL", default="postgres:///refund_desk")}
if not env.str("DATABASE_URL", default=""):
    # No server listens there. Left empty, the host would mean the machine's own PostgreSQL, which is not ours.
    DATABASES["default"]["HOST"] = str(DATA_DIR)
DATABASES["default"].setdefault("OPTIONS", {})["connect_timeout"] = 5
CONNECTIONS_PER_WEB_PROCESS = 20
if env.bool("REFUND_DESK_POOL_CONNECTIONS", default=False):
    # Set by `serve web`. The web server runs each request on a new thread, so only a pool reuses connections.
    DATABASES["default"]["ENGINE"] = "refunds.config.pooled_postgres"
    DATABASES["default"]["OPTIONS"]["pool"] = {
        "min_size": 1,
        "max_size": CONNECTIONS_PER_WEB_PROCESS,
        "timeout": 2,  # The backend waits on, unless the server is down.
        # Left alone, its tries to reconnect fall minutes apart in a long outage. This starts them over every 2 s.
        "reconnect_timeout": 2,
        "reconnect_failed": lambda pool: pool.check(),
    }
else:
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"]["CONN_MAX_AGE"] = 600
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "approvals.User"
ROOT_URLCONF = "refunds.config.urls"
TIME_ZONE = "UTC"
USE_TZ = True

vars().update(mail_in("EMAIL_URL", default="smtp://localhost:25"))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("REFUND_DESK_FROM_EMAIL", default="refunds@localhost")
PRIVATE_DESTINATIONS = env.list("REFUND_DESK_PRIVATE_DESTINATIONS", default=[])

METRICS_TOKEN = env.str("REFUND_DESK_METRICS_TOKEN", default="")
SENTRY_DSN = env.str("SENTRY_DSN", default="")
SENDS_TRACES = any(env.str(f"OTEL_EXPORTER_OTLP_{name}", default="") for name in ("ENDPOINT", "TRACES_ENDPOINT"))

_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_own_level = {"level": one_of("REFUND_DESK_LOG_LEVEL", _LEVELS, default="INFO" if PRODUCTION else "WARNING")}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"},
        "json": {"()": "refunds.operating.telemetry.logs.JsonFormatter"},
    },
    "filters": {
        # Django logs the path of each refused request, and the API's paths hold case ids. It logs its own failures.
        "not the API": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: not hasattr(getattr(record, "request", None), "answers_with_problems"),
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json" if PRODUCTION else "plain"}},
    # Below a warning, libraries log addresses and bodies.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **dict.fromkeys(("refunds", "approvals", "ledger"), _own_level),
        # The access log has each refusal already.
        "django.request": {"level": "ERROR" if PRODUCTION else "WARNING", "filters": ["not the API"]},
        # Scanners ask for other hosts all day, and each would be an error report.
        "django.security.DisallowedHost": {"level": "CRITICAL" if PRODUCTION else "ERROR"},
    },
}
