"""Requests generated from the OpenAPI document, valid and not, with every check of schemathesis."""

from pathlib import Path

import schemathesis
from schemathesis.engine import events, from_schema

from accounts import tokens
from accounts.models import Role
from tests.support import factories
from tests.support.estate import propose_restart

CONFIG = Path(__file__).parent.parent / "schemathesis.toml"


def problems(event):
    if isinstance(event, events.NonFatalError):
        yield f"{event.label}: {event.value!r}"
    elif isinstance(event, events.ScenarioFinished):
        for checks in event.recorder.checks.values():
            for failed in filter(None, (check.failure_info for check in checks)):
                yield f"{failed.failure}\n{failed.code_sample}"


def test_the_api_keeps_to_its_document(live_server, engineer, target, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # schemathesis keeps a cache in the working folder
    settings.API_REQUESTS_PER_MINUTE = 0
    factories.incident(target.service)
    factories.runbook()
    propose_restart(engineer)
    headers = {"Authorization": f"Bearer {tokens.issue(factories.user('all', *Role.values), actor='test')}"}
    config = schemathesis.Config.from_path(CONFIG)
    schema = schemathesis.openapi.from_url(
        f"{live_server.url}/api/v1/openapi.json", config=config, headers=headers, timeout=120
    )
    schema.validate()
    schema.config.update(headers=headers, request_timeout=120)
    schema.config.phases.update(phases=["examples", "fuzzing"])
    schema.config.generation.update(max_examples=6, deterministic=True, no_shrink=True)

    found, tried = [], set()
    for event in from_schema(schema).execute():
        found += problems(event)
        if isinstance(event, events.ScenarioFinished) and event.recorder.interactions:
            tried.add(event.label)
    assert not found, "\n\n".join(found)
    assert len(tried) == schema.statistic.operations.total
