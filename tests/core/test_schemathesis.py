"""Requests generated from the OpenAPI document, valid and not, with every check of schemathesis."""

import re
from pathlib import Path

import pytest
import schemathesis
from schemathesis.engine import events, from_schema

from accounts import tokens
from accounts.models import Role
from tests.support import factories
from tests.support.target import propose_restart

pytestmark = [pytest.mark.system, pytest.mark.no_cover, pytest.mark.usefixtures("transactional_db")]

CONFIG = Path(__file__).parent.parent / "schemathesis.toml"
# The configuration lets these answer a valid request with 400. This is the only reason that each may give.
EXCUSES = {
    r"/(approve|reject|settle|break-glass|review|freezes)/$": "bad_rationale",
    r"/(proposals|tools/\{name\})/$": "schema_invalid",
    r"/merge/$": "into itself",
    r"/(assign|followups|followups/\{\w+\})/$": "is no engineer who may see",
    r"/finding/$": "Give the service that was at fault",
    r"/alerts/": r"The body|Alert \d|no alert",
    r"/changes/$": r'"(time|url): ',
}


def unexcused(recorder):
    excuse = next((words for route, words in EXCUSES.items() if re.search(route, recorder.label)), "^$")
    for id_, interaction in recorder.interactions.items():
        case, response = recorder.cases[id_].value, interaction.response
        refused = case.meta.generation.mode.is_positive and response and response.status_code == 400
        if refused and not re.search(excuse, response.content.decode()):
            yield f"{recorder.label} refused {case.body!r}: {response.content}"


def problems(event):
    if isinstance(event, events.NonFatalError):
        yield f"{event.label}: {event.value!r}"
    elif isinstance(event, events.ScenarioFinished):
        yield from unexcused(event.recorder)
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
