"""Findings stay current and in sight."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agent import investigations
from agent.findings import refreshing, weighing
from agent.models import Refresh, ToolState
from agent.templatetags.findings import main_evidence
from approvals.models import Proposal
from audit.models import Entry
from audit.recording import audited
from core.jobs import work
from diagnosis.findings import queries
from diagnosis.models import Finding
from incidents.models import Incident, Runbook, Service
from incidents.signals import alerts_changed
from tests.support import factories

URL, API = "/incidents/INC-001/", "/api/v1/incidents/INC-001/finding/"
DISK, POOL = "ERROR No space left on device", "ERROR connection pool exhausted"


class Shop:
    """`web`, of the team shop, calls `db`, of the team data."""

    def __init__(self, folder, workers):
        self.folder, self.workers = folder, workers
        for name in ("web", "db"):
            self.log(name)
        self.db = factories.service("db", owner="data", logs={"files": [str(folder / "db")]})
        fields = {
            "logs": {"files": [str(folder / "web")]},
            "restart": {"command": ["true"]},
            "status": "down",
        }
        self.web = factories.service("web", owner="shop", depends_on=[self.db], **fields)

    def log(self, name, error="", until=0):
        now = timezone.now()
        lines = [(-ago, "INFO served") for ago in range(0, 1200, 5)]
        lines += [(-ago, error) for ago in range(until, 180, 5) if error]
        stamped = (f"{now + timedelta(seconds=at):%Y-%m-%dT%H:%M:%SZ} {text}\n" for at, text in sorted(lines))
        (self.folder / name).write_text("".join(stamped))

    def fill_the_disk(self):
        self.log("db", DISK)
        self.log("web", "ERROR call to db timed out")

    def open(self, service=None):
        incident = factories.incident(service or self.web, alert_state="firing", opened_at=timezone.now())
        investigations.on_incident(incident, more_coming=False)
        self.workers.drain()
        return incident

    def alert(self, incident):
        with audited():
            alerts_changed.send(Incident, incident=incident)

    def later(self):
        """The waiting refreshes fall due."""
        waiting = Refresh.objects.filter(state="queued")
        waiting.update(due_at=timezone.now())
        for job in waiting:
            work.perform(job._meta.label, job.pk)
        self.workers.drain()


@pytest.fixture
def shop(tmp_path, workers, settings, approver):
    settings.AGENT_AUTO_INVESTIGATE = True
    return Shop(tmp_path, workers)


def page(person):
    return factories.browser(person).get(URL).text.partition('<section id="chat"')[0]


def test_every_engineer_who_sees_the_incident_sees_its_finding_with_the_runbook_s_section(shop, engineer):
    Runbook.objects.create(
        slug="db", title="The database", body="# Db\n\n## Locks\n\nWait.\n\n## Disk space\n\nPrune *it*."
    )
    Service.objects.filter(name="db").update(runbook="db")
    shop.fill_the_disk()
    shop.open()
    shown = page(engineer)  # who is in neither team
    assert "Likely cause: db" in shown
    assert "<li>web</li><li>db</li>" in shown
    assert "No space left on device" in shown
    assert ("Prune <em>it</em>" in shown, "#disk-space" in shown, "Wait." in shown) == (True, True, False)
    assert "See what it read" not in shown  # the conversation keeps its readers
    assert factories.api(engineer).get(API).json()["ranking"]["causes"][0]["kind"] == "disk"


def test_it_is_made_from_only_what_all_its_readers_may_see(shop, engineer):
    Service.objects.filter(name="db").update(restricted=True, owner=shop.web.owner)
    shop.log("db", DISK)
    shop.open()
    assert "No space" not in str(Finding.objects.get().ranking)


def test_one_that_names_a_service_since_restricted_is_withheld(shop, engineer):
    shop.fill_the_disk()
    shop.open()
    Service.objects.filter(name="db").update(restricted=True)
    assert "No space" not in page(engineer)
    assert factories.api(engineer).get(API).json()["ranking"] is None


def test_a_remedy_that_waits_for_another_incident_is_not_offered_again(shop, engineer):
    shop.log("web", POOL)
    shop.open()
    shop.log("front", "ERROR call to web timed out")
    logs = {"files": [str(shop.folder / "front")]}
    second = shop.open(factories.service("front", depends_on=[shop.web], logs=logs))
    assert Proposal.objects.get().incident != second
    url, browser = second.get_absolute_url(), factories.browser(engineer)
    assert "waits for a signature" in browser.get(url).text
    assert "Propose a restart" not in browser.get(url).text
    Proposal.objects.update(status="expired", ended_at=timezone.now())
    assert "Propose a restart" in browser.get(url).text


def test_it_is_no_way_round_the_policy(shop, engineer, tool_folder):
    shop.fill_the_disk()
    shop.open()
    tool_folder.load(
        policy={"rules": [{"effect": "deny", "tools": ["search_service_logs"], "services": ["db"]}]}
    )
    assert "No space" not in page(engineer)


def test_a_new_alert_makes_it_again_and_it_says_what_changed(shop, engineer):
    shop.log("web", "ERROR KeyError: 'total'")
    incident = shop.open()
    shop.fill_the_disk()
    shop.alert(incident)
    shop.later()
    shown = page(engineer)
    assert "Revised after a new alert.</strong> Before, it named web." in shown
    assert "web is logging errors of its own." in shown


def test_much_news_is_one_look_and_nothing_new_is_no_new_finding(shop, engineer):
    shop.fill_the_disk()
    incident = shop.open()
    for _ in range(30):
        shop.alert(incident)
    factories.api(engineer).post("/api/v1/changes/", {"service": "db", "kind": "restart"})
    [waiting] = Refresh.objects.filter(state="queued")
    assert waiting.due_at > timezone.now() + refreshing.APART / 2
    shop.later()
    [finding] = Finding.objects.all()
    assert finding.checked_at > finding.created_at


def test_past_its_budget_looks_are_spread_out(shop, monkeypatch):
    monkeypatch.setattr(refreshing, "PER_HOUR", 1)
    shop.fill_the_disk()
    shop.alert(shop.open())
    assert Refresh.objects.get(state="queued").due_at > timezone.now() + timedelta(minutes=50)


def test_a_change_to_the_cause_makes_it_again_and_shows_a_recovery(shop, engineer):
    shop.fill_the_disk()
    shop.open()
    Incident.objects.update(opened_at=timezone.now() - timedelta(seconds=150))
    shop.log("db", DISK, until=100)
    shop.log("web", "ERROR call to db timed out", until=100)
    factories.api(engineer).post("/api/v1/changes/", {"service": "db", "kind": "config"})
    shop.later()
    assert "Revised after a change.</strong> The trouble has ended." in page(engineer)


def test_the_cause_stays_when_its_cure_takes_the_evidence_away(shop):
    shop.log("web", POOL)
    incident = shop.open()
    shop.log("web")
    Service.objects.update(status="operational")
    Incident.objects.update(alert_state="cleared")
    shop.alert(incident)
    shop.later()
    found = Finding.objects.first()
    assert (found.cause["reason"], found.cause["ongoing"]) == ("web shows signs of an exhausted pool.", False)
    assert (found.remedy, found.difference) == (None, "The trouble has ended.")


def test_a_guess_gets_a_second_look_whose_remedy_is_proposed(shop):
    shop.open()
    assert (Finding.objects.get().thin, Proposal.objects.exists()) == (True, False)
    shop.log("web", POOL)
    shop.later()
    assert Finding.objects.first().remedy == {"action": "restart_service", "arguments": {"name": "web"}}
    assert Proposal.objects.get().action == "restart_service"


def test_guesses_are_not_looked_at_for_ever(shop):
    shop.open()
    for _ in range(5):
        shop.later()
    assert Refresh.objects.count() == 1 + len(refreshing.SECOND_LOOKS)


def test_a_person_can_ask_for_a_look_and_is_told_if_it_fails(shop, engineer, approver, settings):
    settings.AGENT_AUTO_INVESTIGATE = False
    shop.log("web", POOL)
    shop.open()
    assert factories.browser(approver).post(f"{URL}look/").status_code == 403
    factories.browser(engineer).post(f"{URL}look/")
    shop.later()
    assert "/approvals/new/restart_service/?name=web" in page(engineer)
    ToolState.objects.create(name="rank_causes", disabled=True)
    factories.browser(engineer).post(f"{URL}look/")
    shop.later()
    assert "It could not look again." in page(engineer)


def test_two_incidents_with_one_cause(shop, engineer):
    shop.fill_the_disk()
    first, second = shop.open(), shop.open(shop.db)
    assert queries.with_the_same_cause(engineer, first) == [second]


class TestTheTrueCause:
    def test_marking_a_finding_right(self, shop, engineer, approver):
        shop.fill_the_disk()
        shop.open()
        mark = {"finding": Finding.objects.get().pk}
        assert factories.browser(approver).post(f"{URL}cause/", mark).status_code == 403
        assert factories.browser(engineer).post(f"{URL}cause/", {"finding": 999}).status_code == 409
        factories.browser(engineer).post(f"{URL}cause/", mark)
        assert f"Confirmed, by {engineer}:</strong> db shows signs of a full disk." in page(approver)
        assert Entry.objects.get(event="incident.cause_recorded").data["found_right"] is True

    def test_a_resolved_incident_gives_it_and_a_later_one_resembles_it(self, shop, engineer):
        shop.log("web", "ERROR KeyError: 'total'")
        shop.open()
        factories.browser(engineer).post(
            f"{URL}cause/", {"service": "db", "text": "Its <b>device</b> had no space left"}
        )
        assert "db: Its &lt;b&gt;device" in page(engineer)
        assert factories.api(engineer).get(API).json()["recorded_cause"]["found_right"] is False
        day = timezone.now() - timedelta(days=2)
        Incident.objects.update(status="resolved", opened_at=day, resolved_at=day + timedelta(hours=1))
        result = (
            factories.api(engineer)
            .post("/api/v1/tools/rank_causes/", {"incident_id": "INC-001"})
            .json()["result"]
        )
        assert (result["causes"][0]["service"], result["thin"]) == ("db", False)
        assert result["summary"].startswith(f"{engineer} recorded the cause: db: Its")
        shop.fill_the_disk()
        evidence = queries.current(shop.open()).cause["evidence"]
        assert any(
            "It resembles INC-001" in each["text"] and "had no space" in each["text"] for each in evidence
        )

    @pytest.mark.parametrize(
        ("given", "code"),
        [({}, "invalid"), ({"text": "vault was sealed"}, "restricted"), ({"service": "vault"}, "restricted")],
    )
    def test_what_is_refused(self, shop, engineer, given, code):
        engineer.teams.add(factories.service("vault", owner="security", restricted=True).owner)
        shop.open()
        assert factories.api(engineer).post(API, given).json()["code"] == code
        assert "vault" not in factories.browser(engineer).get(f"{URL}cause/").text


class TestWhatApprovalsAsks:
    def cautions(self, person, service):
        return weighing.cautions(person, "restart_service", {"name": service.name}, service, None)

    def test_a_write_that_the_finding_speaks_against(self, shop, engineer):
        assert self.cautions(engineer, shop.web) == []
        shop.fill_the_disk()
        shop.open()
        assert self.cautions(engineer, shop.web) == [
            "Diagnosis speaks against it: its trouble seems to come from db."
        ]
        assert self.cautions(engineer, shop.db) == []

    def test_a_person_s_own_diagnosis_counts_and_gives_no_restricted_name_away(self, shop, engineer):
        Service.objects.filter(name="db").update(restricted=True)
        engineer.teams.add(shop.db.owner)
        shop.fill_the_disk()
        factories.api(engineer).post("/api/v1/tools/rank_causes/", {"service": "web"})
        assert self.cautions(engineer, shop.web) == ["Diagnosis finds the likely cause elsewhere."]

    def test_only_what_goes_on_after_a_run_is_still_wrong(self, shop, engineer):
        shop.log("web", POOL, until=20)
        now = timezone.now()
        assert len(weighing.anomalies(engineer, shop.web, None, now - timedelta(minutes=5))) == 1
        assert weighing.anomalies(engineer, shop.web, None, now - timedelta(seconds=15)) == []
        assert weighing.anomalies(engineer, factories.service("bare"), None, now) is None


def test_the_runbook_s_advice_is_folded_once_the_trouble_has_ended(shop, engineer):
    Runbook.objects.create(slug="db", title="The database", body="## Disk space\n\nPrune it.")
    Service.objects.filter(name="db").update(runbook="db")
    shop.fill_the_disk()
    incident = shop.open()
    assert '<details class="runbook-quote" open>' in page(engineer)
    Incident.objects.update(opened_at=timezone.now() - timedelta(seconds=150))
    shop.log("db", DISK, until=100)
    shop.log("web", "ERROR call to db timed out", until=100)
    shop.alert(incident)
    shop.later()
    assert '<details class="runbook-quote">' in page(engineer)


def requote(line):
    finding = Finding.objects.get()
    for item in finding.ranking["causes"][0]["evidence"]:
        item["line"] = line
    Finding.objects.update(ranking=finding.ranking)


def test_the_card_quotes_the_message_of_a_json_line_and_keeps_the_line_a_click_away(shop, engineer):
    shop.fill_the_disk()
    shop.open()
    assert "The whole line" not in page(engineer)
    requote(
        '{"level": "error", "msg": "no <room> on \\"sda\\"", "stack": "Traceback [… 360 characters cut …]'
    )
    quoted, _, whole = page(engineer).partition("The whole line")
    assert "<span>no &lt;room&gt; on \\&quot;sda\\&quot;</span>" in quoted
    assert ("Traceback" in quoted, "Traceback" in whole) == (False, True)


def test_the_card_s_chart_marks_the_changes_to_its_cause(shop, engineer):
    shop.fill_the_disk()
    shop.open()
    now, ranking = timezone.now(), Finding.objects.get().ranking
    edges = {"since": (now - timedelta(minutes=8)).isoformat(), "until": now.isoformat()}
    ranking["chart"] = {"metric": "errors", "_points": [[0, 0], [480, 5]], **edges}
    Finding.objects.update(ranking=ranking)
    for service, version, minutes in [(shop.db, "v2", 2), (shop.db, "v1", 9), (shop.web, "w1", 2)]:
        service.changes.create(kind="deploy", version=version, time=now - timedelta(minutes=minutes))
    marks = page(engineer).partition('<svg class="marks">')[2].partition("</svg>")[0]
    assert (marks.count("<line"), 'x1="75.0%"' in marks, ">deploy v2<" in marks) == (1, True, True)


@pytest.mark.parametrize(("first", "quoted"), [("metric", "log"), ("change", "change")])
def test_beside_a_metric_s_chart_the_card_still_quotes_a_line(first, quoted):
    evidence = [
        {"kind": first, "line": None},
        {"kind": "status", "line": None},
        {"kind": "log", "line": DISK},
    ]
    assert main_evidence({"evidence": evidence})["kind"] == quoted
