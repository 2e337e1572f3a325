"""The first page: what is broken, and what waits for me."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Proposal, Status
from approvals.review import inbox, options
from incidents import overview
from incidents.models import Incident, Service
from incidents.templatetags.services import MAX_DRAWN
from seconder.home import INCIDENTS_SHOWN, PROPOSALS_SHOWN
from tests.support import factories
from tests.support.target import Target, propose_resolving, propose_restart, sign


def home(person):
    return factories.browser(person).get("/").text


def mapped(page):
    """What a screen reader hears of each service on the map."""
    return set(re.findall(r'<a id="map-[^>]+>\s*<title>(.*?)</title>', page))


@pytest.mark.parametrize(
    ("statuses", "incidents", "headline"),
    [
        ([], 0, "No services yet"),
        (["operational"], 0, "All services are operational"),
        (["operational", "unknown"], 0, "No known trouble"),
        (["operational"], 1, "1 incident is open"),
        ([], 2, "2 incidents are open"),
        (["degraded", "down"], 1, "s1 is down"),
        (["degraded", "degraded", "restarting"], 0, "s0 and s1 are degraded"),
        (["down"] * 3, 0, "3 services are down"),
    ],
)
def test_the_headline_gives_the_worst(engineer, statuses, incidents, headline):
    for number, status in enumerate(statuses):
        factories.service(f"s{number}", status=status)
    for _ in range(incidents):
        factories.incident()
    assert f"<h1>{headline}</h1>" in home(engineer)


def test_each_count_leads_to_just_those_incidents(engineer):
    for severity, status in [
        ("SEV3", "open"),
        ("SEV1", "open"),
        ("SEV1", "investigating"),
        ("SEV1", "resolved"),
    ]:
        factories.incident(severity=severity, status=status)
    page = home(engineer)
    assert re.findall(r'id="row-(INC-\d+)"', page) == ["INC-003", "INC-002", "INC-001"]
    counts = re.findall(r'href="(/incidents/\?[^"]+)"><strong>(\d+)', page)
    assert [count for _, count in counts] == ["2", "0", "1"]
    for url, count in [*counts, ("/incidents/?status=resolved", 1)]:
        assert factories.browser(engineer).get(url.replace("&amp;", "&")).text.count('id="row-') == int(count)


def test_a_restricted_service_leaves_no_trace(engineer, admin):
    vault = factories.service("vault", owner="security", restricted=True, status="down")
    web = factories.service("web", depends_on=[vault], status="operational")
    vault.depends_on.add(web)
    factories.incident(vault)
    propose_resolving(factories.user("sam", "engineer", teams=["security"]))
    page = home(engineer)
    assert mapped(page) == {"web: operational"}
    assert not re.search('vault|INC-001|class="edge|<strong>[1-9]', page)
    assert mapped(home(admin)) == {
        "web: operational. Depends on vault",
        "vault: down, 1 open incident. Depends on web",
    }


def test_a_services_own_map_has_its_neighbours_only(engineer):
    below = []
    for name in ("disk", "db", "api", "web", "cdn"):
        below = [factories.service(name, depends_on=below)]
    page = factories.browser(engineer).get("/services/api/").text
    assert mapped(page) == {"web: unknown. Depends on api", "api: unknown. Depends on db", "db: unknown"}


def test_a_large_estate_costs_no_more_queries_and_shows_the_trouble(engineer, target):
    person = factories.user("al", "engineer", "approver", "admin")
    browser = factories.browser(person)

    def load():
        with CaptureQueriesContext(connection) as queries:
            return browser.get("/").text, len(queries)

    factories.incident(target.service, severity="SEV1")
    propose_resolving(engineer)
    propose_restart(person)
    _, few = load()

    services = Service.objects.bulk_create(
        Service(name=f"s{number}", status="operational") for number in range(499)
    )
    services[0].depends_on.set(services[1:100])
    target.service.depends_on.add(services[400])
    Incident.objects.bulk_create(
        Incident(number=number, title="Slow", severity="SEV3", service=services[300])
        for number in range(2, 1200)
    )
    for number in range(2, 9):
        propose_resolving(engineer, f"INC-{number}")
    page, many = load()
    assert many == few
    names = {title.partition(":")[0] for title in mapped(page)}
    assert len(names) == MAX_DRAWN
    assert {"inventory", "s400", "s300", "s0"} < names
    assert (page.count('id="row-'), page.count('id="proposal-')) == (INCIDENTS_SHOWN, PROPOSALS_SHOWN + 1)
    for cut in (f"{MAX_DRAWN} of 500 services", "All 1,199", f"{PROPOSALS_SHOWN} of 8"):
        assert cut in page
    assert overview.build(person).by_service == {"inventory": 1, "s300": 1198}


def test_what_is_mine_to_decide_is_what_its_own_page_lets_me_decide(tmp_path, engineer, approver):
    asker = factories.user("bo", "engineer", "approver", teams=["DBA"])
    member = factories.user("mia", "approver", teams=["dba2", "DBA"])
    rules = {
        "plain": {},
        "lenient": {"self_approval": True},
        "guarded": {"teams": ["dba"]},
        "double": {"quorum": 2},
        "lost": {},
    }
    for name, approval in rules.items():
        Target(tmp_path, name, approval=approval).create()
        propose_restart(asker, name)
    factories.incident()
    propose_resolving(engineer)
    sign(approver, Proposal.objects.get(target="double"))
    Proposal.objects.filter(target="lost").update(status=Status.UNKNOWN)

    counts = []
    for person in (engineer, approver, asker, member):
        piles = inbox.awaiting(person, shown=10)
        allowed = {
            one
            for one in Proposal.objects.all()
            if {"approve", "settle"} & {*options.for_user(person, one).may}
        }
        assert set(piles.mine.first) == allowed
        assert set(piles.others.first) == set(Proposal.objects.all()) - allowed
        counts.append((piles.mine.count, piles.others.count))
    assert counts == [(0, 6), (4, 2), (3, 3), (6, 0)]
    page = home(approver)
    marks = [
        "Waiting for you",
        "Restart plain",
        "Open incidents",
        "Waiting for someone else",
        "Restart guarded",
    ]
    assert sorted(marks, key=page.index) == marks
