"""Reads settings from the environment, and says which one is wrong."""

import math
import os
import secrets
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured


def read_dotenv() -> None:
    if Path(".env").is_file():
        environ.Env.read_env(".env", encoding="utf-8-sig")


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def several(name: str, default: str = "") -> list[str]:
    return [item.strip() for item in text(name, default).split(",") if item.strip()]


def flag(name: str, default: bool) -> bool:
    value = text(name, str(default)).lower()
    if value not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in ("true", "yes", "on", "1")


def choice(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower()
    if value not in (default, *others):
        raise ImproperlyConfigured(f"{name} must be one of {', '.join((default, *others))}, not {value!r}.")
    return value


def number(name: str, default: float, *, least: float = 0.001) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not least <= value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number, {least:g} or more, not {text(name)!r}.")
    return value


def whole(name: str, default: int, *, least: int = 1) -> int:
    value = number(name, default, least=least)
    if not value.is_integer():
        raise ImproperlyConfigured(f"{name} must be a whole number, not {text(name)!r}.")
    return int(value)


def address(name: str, *schemes: str) -> str:
    """A URL, or "" when unset. The message leaves the value out, since it may hold a password."""
    value = text(name).rstrip("/")
    if value and not value.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{s}://' for s in schemes)}.")
    try:
        _ = urlsplit(value).port
    except ValueError:
        raise ImproperlyConfigured(f"{name} is not a valid address: check its host and port.") from None
    return value


def redis_address(name: str) -> str:
    """With the certificate check spelt out: where it is missing or misspelt, kombu checks nothing."""
    url = address(name, "redis", "rediss")
    server, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    if not url.startswith("rediss://"):
        if any(option.startswith("ssl_") for option in options):
            raise ImproperlyConfigured(f"{name} has options for TLS, so it must start with rediss://.")
        return url
    check = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if check not in ("required", "optional", "none"):
        raise ImproperlyConfigured(f"{name} takes ssl_cert_reqs=required, optional or none.")
    return f"{server}?{urlencode(options | {'ssl_cert_reqs': check}, quote_via=quote)}"


def data_folder() -> Path:
    folder = Path(text("SECONDER_DATA_DIR", platformdirs.user_data_dir("seconder"))).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot make the data folder {folder}: {error.strerror}. Set SECONDER_DATA_DIR."
        ) from None
    return folder


def generated_secret(path: Path) -> str:
    """The secret in `path`, made on first use. Linking a finished file lets racing processes agree."""
    try:
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.link(draft.name, path)
    except FileExistsError:
        pass
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot write {path}: {error.strerror}. Set SECONDER_DATA_DIR.") from None
    return path.read_text().strip()


def database(data_dir: Path) -> dict[str, Any]:
    if url := address("DATABASE_URL", "postgresql", "postgres"):
        if not find_spec("psycopg") or not find_spec("psycopg_pool"):
            raise ImproperlyConfigured(
                "DATABASE_URL needs a driver. Install Seconder with its `postgres` extra."
            )
        config: dict[str, Any] = environ.Env.db_url_config(url, engine="django.db.backends.postgresql")
        # So that a server whose machine has vanished is given up in seconds, not in hours.
        timeouts = {
            "connect_timeout": 5,
            "keepalives_idle": 5,
            "keepalives_interval": 2,
            "keepalives_count": 3,
        }
        config["OPTIONS"] = {**timeouts, "tcp_user_timeout": 11_000, **config.get("OPTIONS", {})}
        # Behind PgBouncer, the next fetch may go to another connection. So a long read pages by its key.
        config["DISABLE_SERVER_SIDE_CURSORS"] = True
        return config
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": data_dir / "db.sqlite3",
        "OPTIONS": {
            # A deferred transaction that starts by reading fails at once when it meets another writer.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # Without recursive triggers, INSERT OR REPLACE slips past the audit log's delete trigger.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA recursive_triggers=ON",
        },
    }
