"""Django's settings. docs/settings.md describes the ones that an operator can change."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF

from seconder import environment as env

django_stubs_ext.monkeypatch()
env.read_dotenv()

# A wheel carries templates and static files inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

# --- What an operator sets

DATA_DIR = env.data_folder()
SECONDER_URL = env.address("SECONDER_URL", "https", "http")
SECRET_KEY = env.text("SECONDER_SECRET_KEY") or env.generated_secret(DATA_DIR / "secret_key")
DATABASES = {"default": env.database(DATA_DIR)}
REDIS_URL = env.redis_address("REDIS_URL")
LOG_FORMAT = env.choice("SECONDER_LOG_FORMAT", "text", "json")
LOG_LEVEL = env.choice("SECONDER_LOG_LEVEL", "warning", "info", "error")
METRICS_TOKEN = env.text("SECONDER_METRICS_TOKEN")
TRACES_URL = env.address("OTEL_EXPORTER_OTLP_ENDPOINT", "https", "http")
KEEP_CONVERSATIONS_DAYS = env.whole("SECONDER_KEEP_CONVERSATIONS_DAYS", 0, least=0)
API_REQUESTS_PER_MINUTE = env.whole("SECONDER_API_REQUESTS_PER_MINUTE", 3000, least=0)
HEALTH_INTERVAL_S = env.number("SECONDER_HEALTH_INTERVAL_S", 10)
CHECKPOINT_INTERVAL_S = env.number("SECONDER_CHECKPOINT_INTERVAL_S", 300)
SECONDER_CHECKPOINT_FILE = env.text("SECONDER_CHECKPOINT_FILE")
SECONDER_CHECKPOINT_URL = env.address("SECONDER_CHECKPOINT_URL", "https", "http")
PROPOSAL_TTL_S = env.number("SECONDER_PROPOSAL_TTL_S", 1800)
NOTIFY_FILE = env.text("SECONDER_NOTIFY_FILE")
NOTIFY_URLS = env.text("SECONDER_NOTIFY_URLS")
REMIND_AFTER_S = env.number("SECONDER_REMIND_AFTER_S", 300, least=0)
ESCALATE_AFTER_S = env.number("SECONDER_ESCALATE_AFTER_S", 600, least=0)
RESOLVE_AFTER_S = env.number("SECONDER_RESOLVE_AFTER_S", 300, least=0)
ALERT_SERVICE_LABELS = env.several(
    "SECONDER_ALERT_SERVICE_LABELS", "service,service_name,app,app_kubernetes_io_name,deployment,job"
)
ALERT_SECRETS = {
    "grafana": env.several("SECONDER_GRAFANA_SECRET"),
    "pagerduty": env.several("SECONDER_PAGERDUTY_SECRET"),
}

OIDC_ISSUER = env.address("SECONDER_OIDC_ISSUER", "https", "http")
OIDC_CLIENT_ID = env.text("SECONDER_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.text("SECONDER_OIDC_CLIENT_SECRET")
OIDC_CLIENT_AUTH = env.choice(
    "SECONDER_OIDC_CLIENT_AUTH", "auto", "client_secret_basic", "client_secret_post"
)
OIDC_NAME = env.text("SECONDER_OIDC_NAME", "single sign-on")
OIDC_SCOPES = env.text("SECONDER_OIDC_SCOPES", "openid profile email")
OIDC_USERNAME_CLAIM = env.text("SECONDER_OIDC_USERNAME_CLAIM", "preferred_username")
OIDC_GROUPS_CLAIM = env.text("SECONDER_OIDC_GROUPS_CLAIM", "groups")
OIDC_ROLES = env.text("SECONDER_OIDC_ROLES")
OIDC_TEAMS = env.text("SECONDER_OIDC_TEAMS")
OIDC_SESSION_S = env.whole("SECONDER_OIDC_SESSION_S", 12 * 3600, least=60)

AGENT_MODEL = env.text("AGENT_MODEL", "builtin")
AGENT_MODEL_URL = env.address("AGENT_MODEL_URL", "https", "http")
AGENT_MODEL_API = env.choice("AGENT_MODEL_API", "auto", "responses", "chat")
AGENT_MODEL_TIMEOUT_S = env.number("AGENT_MODEL_TIMEOUT_S", 60)
AGENT_TOOL_TIMEOUT_S = env.number("AGENT_TOOL_TIMEOUT_S", 30)
AGENT_MAX_RETRIES = env.whole("AGENT_MAX_RETRIES", 2, least=0)
AGENT_RETRY_BACKOFF_S = env.number("AGENT_RETRY_BACKOFF_S", 0.5, least=0)
AGENT_TURN_TIMEOUT_S = env.number("AGENT_TURN_TIMEOUT_S", 300)
AGENT_MAX_MODEL_CALLS = env.whole("AGENT_MAX_MODEL_CALLS", 20)
AGENT_MAX_TOOL_CALLS = env.whole("AGENT_MAX_TOOL_CALLS", 40)
AGENT_MAX_OUTPUT_TOKENS = env.whole("AGENT_MAX_OUTPUT_TOKENS", 16_000, least=16)
AGENT_MAX_TURN_TOKENS = env.whole("AGENT_MAX_TURN_TOKENS", 500_000)
AGENT_CONTEXT_TOKENS = env.whole("AGENT_CONTEXT_TOKENS", 60_000, least=4000)
AGENT_MAX_TURN_COST = env.number("AGENT_MAX_TURN_COST", 2)
AGENT_PRICE_INPUT = env.number("AGENT_PRICE_INPUT", 0, least=0)
AGENT_PRICE_OUTPUT = env.number("AGENT_PRICE_OUTPUT", 0, least=0)
AGENT_CIRCUIT_BREAKER_ENABLED = env.flag("AGENT_CIRCUIT_BREAKER_ENABLED", False)
AGENT_CIRCUIT_FAILURE_THRESHOLD = env.whole("AGENT_CIRCUIT_FAILURE_THRESHOLD", 5)
AGENT_CIRCUIT_RESET_TIMEOUT_S = env.number("AGENT_CIRCUIT_RESET_TIMEOUT_S", 30)
AGENT_AUTO_INVESTIGATE = env.flag("AGENT_AUTO_INVESTIGATE", True)
AGENT_AUTO_PER_HOUR = env.whole("AGENT_AUTO_PER_HOUR", 10, least=0)
AGENT_TOOLS_DIR = env.text("AGENT_TOOLS_DIR")
# As it was typed: to some servers, a path without its last slash is a redirect.
AGENT_MCP_URL = env.address("AGENT_MCP_URL", "https", "http") and env.text("AGENT_MCP_URL")
AGENT_SKILLS_DIR = env.text("AGENT_SKILLS_DIR")
AGENT_POLICY_FILE = env.text("AGENT_POLICY_FILE")
AGENT_JUDGE_MODEL = env.text("AGENT_JUDGE_MODEL")
AGENT_JUDGE_URL = env.address("AGENT_JUDGE_URL", "https", "http")
AGENT_SANITIZE_TOOL_OUTPUT = env.flag("AGENT_SANITIZE_TOOL_OUTPUT", True)

# --- Django

DEBUG = False
ROOT_URLCONF = "seconder.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "seconder",
    "reports",
    "agent",
    "diagnosis",
    "approvals",
    "incidents",
    "notifications",
    "accounts",
    "audit",
    "core",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "core.web.request_ids.RequestIds",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "audit.access.RecordRefusals",
    "accounts.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "core.web.pages.RefusalPages",
    "core.web.zones.viewers_zone",  # it is synchronous, so Django runs all of the above in one go, on one thread
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["core.templatetags.ui"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"

_PUBLIC = urlsplit(SECONDER_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _PUBLIC.hostname:
    ALLOWED_HOSTS.append(f"[{_PUBLIC.hostname}]" if ":" in _PUBLIC.hostname else _PUBLIC.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_PUBLIC.scheme}://{_PUBLIC.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _PUBLIC.scheme == "https"
if _PUBLIC.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    # Programs follow a redirect as a GET and think that it worked; probes and scrapes come from behind the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^api/", r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# Whether to join browsers' HSTS preload list is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
# Browsers share cookies between ports, and other Django sites on the same host use the default names.
SESSION_COOKIE_NAME = "seconder_session"
CSRF_COOKIE_NAME = "seconder_csrf"
CSRF_FAILURE_VIEW = "core.web.pages.csrf_failure"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.tokens.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["core.web.bodies.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "core.web.bodies.IgnoreAccept",
    "DEFAULT_THROTTLE_CLASSES": ["core.web.throttle.PerPerson"],
    "EXCEPTION_HANDLER": "core.web.api.handle_error",
}

SPECTACULAR_SETTINGS = {
    "OAS_VERSION": "3.1.0",
    "TITLE": "Seconder",
    "VERSION": None,
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Make a token on your account page; it acts as you. "
    "A list comes in pages, and `next` is the address of the rest. An error has a `code` for programs and a "
    "`detail` for people. The API never redirects.",
    "SERVERS": [{"url": SECONDER_URL or "/"}],
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PATH_CONVERTER_OVERRIDES": {
        "int": {"type": "integer", "minimum": 1},
        "str": {"type": "string", "minLength": 1},
        "path": {"type": "string", "minLength": 1},
    },
    "COMPONENT_SPLIT_PATCH": False,
    "PREPROCESSING_HOOKS": ["core.web.openapi.described"],
    "POSTPROCESSING_HOOKS": [],  # the default one would move each enum into a component
}

# Holds only the counts of `core.web.throttle`, where every web process can reach them.
_FILE_CACHE = {
    "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
    "LOCATION": DATA_DIR / "cache",
}
_REDIS_CACHE = {
    "BACKEND": "django.core.cache.backends.redis.RedisCache",
    "LOCATION": REDIS_URL,
    # Not pickle, with which whoever can write to Redis could run code here.
    "OPTIONS": {"serializer": "django.core.signing.JSONSerializer", "socket_timeout": 1},
}
CACHES = {"default": _REDIS_CACHE if REDIS_URL else _FILE_CACHE}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "seconder.logs.Text"}, "json": {"()": "seconder.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "ERROR" if LOG_LEVEL == "error" else "WARNING"},
    "loggers": {
        # Only ours go down to `info`. There, libraries write out URLs and what people said.
        "seconder": {"level": LOG_LEVEL.upper()},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},  # it warns at each attempt to reach a server that is away
        # Apprise's warnings can hold a channel's address, which is a secret. We log them without it.
        "apprise": {"propagate": False},
        # ADK warns of things that we handle, and logs again each exception that it passes on to us.
        "google_adk": {"level": "CRITICAL"},
    },
}
