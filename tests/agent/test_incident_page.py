"""An incident's page: its chat, its findings and its charts."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agent import investigations
from agent.models import Conversation, ToolState
from audit.recording import audited, record
from incidents import health as probes
from incidents.models import Incident, Service
from integrations.health import Health
from reports import health_chart
from tests.support import factories
from tests.support.target import propose_resolving, propose_restart, sign, watch

URL = "/incidents/INC-001/"


@pytest.fixture
def incident(target):
    return factories.incident(target.service)


def ask(person, text):
    return factories.browser(person).post("/chat/", {"incident": "INC-001", "text": text})


def parts(person):
    """The page before its chat, and the chat."""
    before, _, rest = factories.browser(person).get(URL).text.partition('<section id="chat"')
    return before, rest.partition('id="health"')[0]


class TestChat:
    def test_it_keeps_to_one_conversation_whose_diagnosis_is_its_owners_findings(
        self, incident, engineer, workers
    ):
        assert ask(engineer, "Is inventory up?").url == f"{URL}#chat"
        workers.drain()
        assert "Findings" not in parts(engineer)[0]
        ask(engineer, "What caused INC-001?")
        ask(engineer, "Thanks")
        workers.drain()
        assert Conversation.objects.count() == 1
        above, chat = parts(engineer)
        assert ("From your own chat" in above, "All right" in above, "All right" in chat) == (
            True,
            False,
            True,
        )
        above, chat = parts(factories.user("bo", "engineer"))
        assert "Findings" not in above
        assert "Is inventory up?" not in chat

    def test_it_carries_on_the_shared_investigation_without_repeating_it(
        self, incident, engineer, workers, settings
    ):
        settings.AGENT_AUTO_INVESTIGATE = True
        investigations.on_incident(incident, more_coming=False)
        workers.drain()
        above, chat = parts(engineer)
        assert ('class="reply"' in above, 'class="reply"' in chat) == (True, False)
        assert 'value="What caused INC-001?"' in chat
        # A citation leads into the conversation, which only an engineer can open.
        assert ("#call-1" in above, "#call-1" in parts(factories.user("ada", "approver"))[0]) == (True, False)
        ask(engineer, "Are you sure?")
        assert "Are you sure?" in parts(factories.user("bo", "engineer"))[1]

    def test_a_refused_message_is_kept_and_still_about_the_incident(self, incident, engineer):
        page = ask(engineer, "x" * 20_001).text
        assert "x" * 20_001 in page
        assert 'name="incident" value="INC-001"' in page
        assert not Conversation.objects.exists()

    def test_only_engineers_have_one_and_a_refresh_leaves_it_out(self, incident, engineer, approver):
        assert parts(approver)[1] == ""
        assert 'id="chat"' not in factories.browser(engineer).get(URL, headers={"HX-Request": "true"}).text


class TestFirstScreen:
    def text(self, person):
        return parts(person)[0].partition('aria-label="Where it stands"')[2].partition("</section>")[0]

    def test_it_follows_a_signed_remedy_to_its_effect(self, incident, engineer, approver, workers, clock):
        proposal = propose_restart(engineer)
        assert "Last action" not in self.text(engineer)
        sign(approver, proposal)
        assert 'Restart inventory</a> <span class="badge" data-state="approved"' in self.text(engineer)
        workers.drain()
        assert "watching whether it helps" in self.text(engineer)
        watch(workers, clock, 600)
        sign(approver, propose_resolving(engineer))
        assert 'Restart inventory</a> <span class="badge" data-state="helped"' in self.text(engineer)
        assert "watching" not in self.text(engineer)

    def test_a_green_service_does_not_hide_a_firing_alert(self, incident, engineer):
        Incident.objects.update(alert_state="firing")
        assert "An alert is firing" not in self.text(engineer)
        Service.objects.update(status="operational")
        assert "An alert is firing, though inventory counts as operational" in self.text(engineer)

    def test_once_it_is_over_the_next_step_is_to_resolve_it(self, incident, engineer):
        assert 'class="primary">Acknowledge' in self.text(engineer)
        Incident.objects.update(alert_state="cleared")
        Service.objects.update(status="operational")
        shown = self.text(engineer)
        assert (shown.count("primary"), f'primary" href="{URL}resolve/"' in shown) == (1, True)


class TestHealth:
    def lanes(self, person):
        chart = health_chart.chart(person, Incident.objects.get(number=1))
        return {str(service): [one.status for one in lane] for service, lane in chart.lanes.items()}

    def turn(self, name, status):
        probes.note(Service.objects.get(name=name), Health(status, ""))

    def test_it_follows_a_fault_through_its_restart_beside_the_visible_neighbours(
        self, incident, target, engineer, approver, workers
    ):
        vault = factories.service("vault", owner="security", restricted=True)
        target.service.depends_on.set([factories.service("db", status="operational"), vault])
        factories.service("web", depends_on=[target.service], status="operational")
        factories.service("unrelated")
        Service.objects.update(status="operational", status_since=timezone.now() - timedelta(days=1))
        self.turn("inventory", "down")
        self.turn("web", "degraded")
        sign(approver, propose_restart(engineer))
        workers.drain()
        sign(approver, propose_resolving(engineer))
        assert self.lanes(engineer) == {
            "inventory": ["operational", "down", "restarting", "operational"],
            "web": ["operational", "degraded"],
            "db": ["operational"],
        }

    def test_it_starts_in_the_middle_of_a_restart(self, incident, engineer, approver, workers, monkeypatch):
        sign(approver, propose_restart(engineer))
        Incident.objects.update(opened_at=timezone.now())
        monkeypatch.setattr("incidents.queries.LEAD_TIME", timedelta(0))
        workers.drain()
        assert self.lanes(engineer) == {"inventory": ["restarting", "operational"]}

    def test_what_is_cut_from_a_flapping_service_is_left_blank(self, incident, engineer, monkeypatch):
        monkeypatch.setattr(health_chart, "MAX_CHANGES", 2)
        for status in ("degraded", "operational", "degraded", "unknown"):
            self.turn("inventory", status)
        assert self.lanes(engineer) == {"inventory": ["down", "degraded", "operational", "unknown"]}

    @pytest.mark.parametrize("days", [-30, 30])
    def test_there_is_none_for_a_time_with_no_record(self, incident, engineer, days):
        with audited():
            record("service.created", actor="test", target="", service="inventory", after={"status": "down"})
        Incident.objects.update(status="resolved", opened_at=timezone.now() + timedelta(days=days))
        assert "<h2>Health</h2>" not in factories.browser(engineer).get(URL).text


def test_metrics_obey_the_tools_off_switch(engineer):
    factories.incident(factories.service(metrics={"up": "up"}))
    ToolState.objects.create(name="query_metrics", disabled=True)
    browser = factories.browser(engineer)
    assert f'hx-get="{URL}metrics/"' in browser.get(URL).text
    assert "switched" in browser.get(f"{URL}metrics/").text.partition("The metrics could not be read.")[2]
