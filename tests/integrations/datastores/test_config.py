import sys
import threading

import pytest
from pydantic import ValidationError

from incidents.service_settings import ServiceSettings
from integrations import datastores
from integrations.datastores import Postgres, Redis, config
from integrations.errors import IntegrationError
from tests.support.programs import free_port


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"postgres": {"url": "postgresql://me:hunter2@db/x"}}, "belongs in a variable"),
        ({"postgres": {"url": "postgresql://db/x?user=me&password=hunter2"}}, "belongs in a variable"),
        ({"redis": {"url": "redis://:hun/ter2@cache"}}, "belongs in a variable"),
        ({"redis": {"url": "postgresql://db"}}, "must start with redis://"),
        ({"redis": {"url": "${A}"}, "postgres": {"url": "${B}"}}, "not both"),
    ],
)
def test_a_wrong_section_is_refused(sections, said):
    with pytest.raises(ValidationError, match=said):
        ServiceSettings.model_validate(sections)


def test_a_password_in_a_variable_may_hold_any_character(monkeypatch):
    monkeypatch.setenv("PASSWORD", "a@b/c%#")
    store = Postgres(url="postgres://me:${PASSWORD}@DB.internal/x")
    assert (store.filled(), store.address) == (
        "postgres://me:a%40b%2Fc%25%23@DB.internal/x",
        "db.internal:5432",
    )


@pytest.mark.parametrize(
    ("kind", "url", "said"),
    [
        (Postgres, "", "Set STORE_URL"),
        (Postgres, "postgresql://me:a@hunter2@127.0.0.1:PORT", "percent-encoded"),
        (Postgres, "postgresql://me:hunter2%zz@127.0.0.1:PORT", "cannot read"),
        (Postgres, "postgresql://me:hunter2@127.0.0.1:PORT", "refused"),
        (Redis, "redis://me:hunter2/a@127.0.0.1:PORT", "percent-encoded"),
        (Redis, "redis://127.0.0.1:hunter2", "cannot read"),
        (Redis, "redis://me:hunter2@127.0.0.1:PORT", "refused"),
    ],
)
def test_a_failure_names_its_cause_and_no_password(monkeypatch, kind, url, said):
    monkeypatch.setenv("STORE_URL", url.replace("PORT", str(free_port())))
    with pytest.raises(IntegrationError, match=said) as raised:
        datastores.check(kind(url="${STORE_URL}"))
    assert "hunter2" not in str(raised.value)


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(IntegrationError, match="`postgres` extra"):
        datastores.inspect(Postgres(url="${STORE_URL}"))


def test_a_server_that_hangs_is_not_waited_for():
    never = threading.Event()
    with pytest.raises(IntegrationError, match="did not answer"):
        config.within(0.01, never.wait)
    never.set()
