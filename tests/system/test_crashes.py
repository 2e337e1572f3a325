"""The crash drill in short, on each set-up. How soon work moves again is for the full drill to judge."""

import re
from collections import Counter
from contextlib import ExitStack

import httpx
import pytest

from benchmarks.crash_drill import checks, drill, faults
from benchmarks.crash_drill.faults import Fault
from benchmarks.crash_drill.installation import installed
from benchmarks.setups import Servers
from tests.support.postgres import Postgres
from tests.support.programs import eventually
from tests.support.redis import Redis

pytestmark = [pytest.mark.system, pytest.mark.no_cover]

KILLS = [
    Fault("model", "429", 0),
    Fault("model", "break off", 0),
    Fault("model", "hang", 0),
    Fault("web-1", "kill", 0.5),
    Fault("actions-1", "kill", 1),
    Fault("tools-1", "kill pool", 1.5),
    Fault("scheduler", "kill", 2),
    Fault("agent-1", "kill", 2.5),
]
OUTAGES = [
    Fault("redis", "flush", 0),
    Fault("redis", "freeze", 0.5, lasts_s=3),
    Fault("postgres", "restart", 2, lasts_s=2),
    Fault("redis", "stop", 4, lasts_s=2),
]


@pytest.fixture
def site(request, tmp_path, monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # a killed process reports none anyway
    with ExitStack() as stack:
        servers = None
        if request.param == "postgres":
            servers = Servers(stack.enter_context(Postgres()), stack.enter_context(Redis()))
        yield stack.enter_context(installed(tmp_path, servers))


def broken(promises):
    return {promise: problems for promise, problems in promises.items() if problems}


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_one_machine_keeps_its_promises_and_each_check_can_fail(site):
    result = drill.run(site, [KILLS], seed=1)
    assert broken(result.broken) == {}
    ledger, restarts = result.client.ledger, site.world.restarts
    assert all(vars(ledger).values())

    site.world.scalings[min(site.world.scalings)].append(2)
    ran = min(restarts)
    restarts[ran] += 1
    site.sql("DROP TRIGGER audit_entry_no_delete")
    for statement in (
        f"DELETE FROM approvals_decision WHERE proposal_id = {ran}",
        f"DELETE FROM audit_entry WHERE event = 'action.started' AND proposal = {ran}",
        f"UPDATE approvals_proposal SET status = 'failed' WHERE id = {ran}",
        "UPDATE agent_turn SET state = 'running' WHERE id = 1",
    ):
        site.sql(statement)
    assert broken(checks.check(site, ledger)).keys() == checks.CHECKS.keys()


def a_page_follows_its_reader_to_another_process(site):
    """Signed in at one web process, streaming from the other, and told of a change made at the first."""
    first, second = site.urls
    with httpx.Client(trust_env=False, timeout=120) as http:

        def is_up(url):
            try:
                return http.get(f"{url}/readyz").is_success
            except httpx.TransportError:
                return False

        eventually(lambda: all(map(is_up, site.urls)), "the web processes", 240)
        token = http.get(f"{first}/login/").cookies["seconder_csrf"]
        http.post(
            f"{first}/login/", data={"username": "erin", "password": "erin" * 8, "csrfmiddlewaretoken": token}
        )
        path = re.search(r'/live/[^"]+', http.get(f"{first}/incidents/").text)[0]
        with http.stream("GET", second + path) as stream:
            changes = (line for line in stream.iter_lines() if line == "data: incidents")
            next(changes)  # what every stream begins with
            bearer = {"Authorization": f"Bearer {site.tokens['erin']}"}
            incident = {"title": "Orders fail", "severity": "SEV2"}
            assert http.post(f"{first}/api/v1/incidents/", json=incident, headers=bearer).status_code == 201
            assert next(changes)


@pytest.mark.parametrize("site", ["postgres"], indirect=True)
def test_several_machines_keep_their_promises(site):
    a_page_follows_its_reader_to_another_process(site)
    result = drill.run(site, [KILLS + OUTAGES], seed=1)
    assert broken(result.broken) == {}
    assert result.client.statuses[503]
    assert not result.client.statuses[500]


def test_a_seed_fixes_the_faults_and_every_kind_comes_up():
    def plan(seed):
        return faults.plan(["web-1", "web-2", "actions-1"], servers=True, seed=seed, count=200)

    assert plan(1) == plan(1) != plan(2)
    kinds = Counter(str(fault) for wave in plan(1) for fault in wave)
    assert (kinds.total(), len(kinds)) == (200, 11)
