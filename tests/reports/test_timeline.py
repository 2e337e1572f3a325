"""An incident's timeline and its postmortem draft, on the page and in the API."""

from datetime import timedelta

import pytest
from django.utils import timezone
from markdown_it import MarkdownIt

from agent.chat import turns
from agent.models import Conversation, agent_for
from approvals import decisions
from approvals.models import Proposal
from incidents import actions
from incidents.alerts.models import Alert
from incidents.changes.models import Change
from incidents.models import Incident
from incidents.notes.actions import add_note
from tests.support import factories
from tests.support.chat import Chat
from tests.support.models import Say, call
from tests.support.target import RATIONALE, Target, propose_resolving, propose_restart, sign

URL = "/api/v1/incidents/INC-001/"
HOSTILE = "a | b\n# <img src=x> ![x](http://127.0.0.1:9/x) ```"


def ago(minutes):
    return timezone.now() - timedelta(minutes=minutes)


def entries(person):
    return factories.api(person).get(f"{URL}timeline/").json()["results"]


def titles(person, kind):
    return [entry["title"] for entry in entries(person) if entry["kind"] == kind]


def alert(incident, key="a", **fields):
    usual = {
        "name": "Down",
        "status": "firing",
        "severity": "SEV2",
        "started_at": ago(31),
        "labels": {"instance": key},
    }
    return Alert.objects.create(incident=incident, key=key, **usual | fields)


def share(incident, person, workers):
    shared = Conversation.objects.create(owner=agent_for(incident), incident=incident, shared=True)
    turns.send(shared, user=person, text="Why?")
    workers.drain()


@pytest.fixture
def incident(target):
    return factories.incident(target.service, opened_at=ago(30))


@pytest.fixture
def story(incident, target, model, engineer, approver, workers):
    Change.objects.create(service=target.service, kind="deploy", version="v2", author="mia", time=ago(40))
    alert(incident, status="resolved", ended_at=ago(1), summary=HOSTILE)
    model.will(Say("Looking.", [("list_services", {})]), f"I restarted it. {HOSTILE}")
    share(incident, engineer, workers)
    add_note(incident, user=engineer, text=HOSTILE)
    actions.update_incident("INC-001", user=engineer, severity="SEV1", title=HOSTILE)
    sign(approver, propose_restart(engineer))
    workers.drain()
    sign(approver, propose_resolving(engineer))


def test_everything_stands_in_one_order(story, engineer):
    found = entries(engineer)
    first, second = (proposal.pk for proposal in Proposal.objects.order_by("id"))
    assert [(entry["kind"], entry["title"], entry["actor"]) for entry in found] == [
        ("change", "Deploy of inventory v2", "mia"),
        ("alert", "Down fired", ""),
        ("incident", "Opened", ""),
        ("alert", "Down cleared", ""),
        ("finding", "Answer to erin: Why?", "openai:scripted"),
        ("note", "Note", "erin"),
        ("incident", "Changed severity from SEV2 to SEV1, the title", "erin"),
        ("proposal", f"Proposed #{first} Restart inventory", "erin"),
        ("decision", f"Signed #{first} Restart inventory", "ada"),
        ("change", "Restart of inventory", "erin"),
        ("outcome", f"#{first} Restart inventory: succeeded", ""),
        ("proposal", f"Proposed #{second} Resolve INC-001", "erin"),
        ("decision", f"Signed #{second} Resolve INC-001", "ada"),
        ("incident", "Resolved", ""),
        ("outcome", f"#{second} Resolve INC-001: succeeded", ""),
    ]
    assert found[4]["warnings"]
    page = factories.browser(engineer).get("/incidents/INC-001/").text
    assert page.count("<li data-kind=") == len(found)
    assert "<img src=x" not in page


def test_the_postmortem_holds_the_facts_and_others_words_stay_words(story, engineer):
    download = factories.browser(engineer).get("/incidents/INC-001/postmortem/")
    assert download["Content-Disposition"] == 'attachment; filename="INC-001-postmortem.md"'
    assert download["Content-Type"] == "text/markdown; charset=utf-8"
    asked = factories.api(engineer).get(f"{URL}postmortem/", headers={"Accept": "text/markdown"})
    assert download.text == asked.text
    for fact in ("UTC, after 30 min", RATIONALE, "not confirmed by a person", "**Warning:** No record shows"):
        assert fact in download.text
    html = MarkdownIt("commonmark").enable("table").render(download.text)
    assert (html.count("<h1>"), html.count("<img"), html.count("<td>")) == (1, 0, 3 * 15)
    assert html.endswith("a date.</em></li>\n</ul>\n")


def test_an_imported_incident_has_a_draft_too(engineer):
    factories.incident(status="resolved", opened_at=ago(3000), resolved_at=ago(0), summary="It broke.")
    text = factories.api(engineer).get(f"{URL}postmortem/").text
    assert all(part in text for part in ("after 2 d 2 h\n", "It broke.", "Nothing was proposed"))


def test_a_private_conversation_gives_its_proposals_and_none_of_its_words(
    incident, model, engineer, approver, workers, tmp_path
):
    Target(tmp_path, "database").create()
    model.will(
        call("get_service_status", name="database"),
        Say("Between us.", [("restart_service", {"name": "database"})]),
    )
    Chat(engineer, workers, incident="INC-001").say("Go")
    decisions.reject(Proposal.objects.get().pk, user=approver, rationale=RATIONALE)
    workers.drain()
    assert [entry["kind"] for entry in entries(engineer)] == ["incident", "proposal", "decision", "outcome"]
    assert titles(engineer, "decision")[0].startswith("Refused")


def test_findings_are_for_those_who_may_read_the_shared_conversation(model, engineer, workers):
    incident = factories.incident(factories.service(owner="fulfilment"))
    member = factories.user("sam", "engineer", teams=["fulfilment"])
    model.will("For the team.")
    share(incident, member, workers)
    assert (len(titles(member, "finding")), titles(engineer, "finding")) == (1, [])
    assert "For the team." in factories.api(member).get(f"{URL}postmortem/").text
    assert "For the team." not in factories.api(engineer).get(f"{URL}postmortem/").text


def test_changes_are_those_of_its_time_and_of_what_it_rests_on(incident, target, engineer, admin):
    disk = factories.service("disk", depends_on=[target.service])
    vault = factories.service("vault", owner="security", restricted=True)
    target.service.depends_on.set([factories.service("database", depends_on=[disk]), vault])
    Incident.objects.update(status="resolved", resolved_at=ago(10))
    made = [(disk, 50), (vault, 40), (disk, 500), (disk, 5), (factories.service("blog"), 20)]
    for service, minutes in made:
        Change.objects.create(service=service, kind="config", time=ago(minutes))
    assert titles(engineer, "change") == ["Config of disk"]
    assert titles(admin, "change") == ["Config of disk", "Config of vault"]


def test_a_restricted_incident_has_no_timeline_for_others(engineer):
    factories.incident(factories.service("vault", owner="security", restricted=True))
    assert [
        factories.api(engineer).get(f"{URL}{part}/").status_code for part in ("timeline", "postmortem")
    ] == [404] * 2
    assert factories.browser(engineer).get("/incidents/INC-001/postmortem/").status_code == 404


def test_a_storm_is_one_entry_and_a_cut_is_stated(incident, engineer, monkeypatch):
    start = ago(31)
    for key in "abc":
        alert(incident, key, started_at=start)
    alert(incident, "d", name="Lost", status="vanished", ended_at=ago(2))
    assert titles(engineer, "alert") == [
        "Down fired (3 alerts)",
        "Lost fired",
        "Lost vanished from its monitor",
    ]
    monkeypatch.setattr("reports.timeline.MAX_OF_A_KIND", 2)
    monkeypatch.setattr("reports.templatetags.timeline.SHOWN", 2)
    for text in "123":
        add_note(incident, user=engineer, text=text)
    found = factories.api(engineer).get(f"{URL}timeline/").json()
    assert (found["truncated"], [one["text"] for one in found["results"][-2:]]) == (True, ["2", "3"])
    assert "Only the newest" in factories.api(engineer).get(f"{URL}postmortem/").text
    assert "The newest 2 entries" in factories.browser(engineer).get("/incidents/INC-001/").text


class TestReopening:
    def test_each_resolution_stays(self, engineer, approver):
        factories.incident(opened_at=ago(60), status="resolved", resolved_at=ago(30))  # as if loaded
        for _ in range(2):
            actions.update_incident("INC-001", user=engineer, status="open")
            sign(approver, propose_resolving(engineer))
        again = ["Changed status from resolved to open", "Resolved"]
        assert titles(engineer, "incident") == ["Opened", "Resolved", *again, *again]
        draft = factories.api(engineer).get(f"{URL}postmortem/").text
        assert draft.count("| incident | Resolved |") == 3
        assert draft.split("**Resolved, and later reopened:**")[1].splitlines()[0].count("UTC") == 2

    def test_so_does_one_whose_time_the_reopening_did_not_record(self, engineer, approver):
        factories.incident(opened_at=ago(60))
        sign(approver, propose_resolving(engineer))
        Incident.objects.update(resolved_at=None)
        actions.update_incident("INC-001", user=engineer, status="open")
        assert titles(engineer, "incident") == ["Opened", "Resolved", "Changed status from resolved to open"]
