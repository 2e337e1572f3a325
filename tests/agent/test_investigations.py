"""The automatic investigation: when it starts, what it may do, and who reads it."""

from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.test import Client
from django.utils import timezone

from accounts import tokens
from accounts.models import User
from agent import investigations
from agent.model_choice import BUILT_IN
from agent.models import Conversation, ToolCall, Turn
from approvals import transitions
from approvals.models import Proposal
from core.errors import Forbidden
from incidents import actions
from incidents.models import Incident, Service
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.models import Fail, Say, call
from tests.support.target import sign


@pytest.fixture
def monitor(target, settings):
    settings.AGENT_AUTO_INVESTIGATE = True
    return Monitor()


def shared(person, incident="INC-001"):
    """The incident's shared conversation as the API answers this person."""
    conversation = Conversation.objects.get(shared=True, incident=int(incident[4:]))
    return factories.api(person).get(f"/api/v1/conversations/{conversation.pk}/")


def say(person, text):
    url = f"/api/v1/conversations/{Conversation.objects.get(shared=True).pk}/messages/"
    return factories.api(person).post(url, {"text": text}).status_code


def page(person, incident="INC-001"):
    return factories.browser(person).get(f"/incidents/{incident}/").text


def unlisted(count, **labels):
    return [alert(service=f"unlisted-{number}", **labels) for number in range(count)]


def work_off(workers):
    """As the scheduler and the workers do between them."""
    while workers.published:
        workers.drain()
        investigations.start_waiting()


def propose_restart(model):
    model.will(
        Say(
            calls=[
                ("get_service_status", {"name": "inventory"}),
                ("search_service_logs", {"service": "inventory"}),
            ]
        ),
        Say("The pool is exhausted.", calls=[("restart_service", {"name": "inventory"})]),
    )


def test_whoever_opens_an_incident_by_hand_cannot_sign_what_it_leads_to(
    monitor, model, workers, approver, target
):
    both = factories.user("bo", "engineer", "approver")
    propose_restart(model)
    actions.open_incident(user=both, title="Restart inventory now", severity="SEV1", service="inventory")
    workers.drain()
    with pytest.raises(Forbidden):
        sign(both, Proposal.objects.get())
    sign(approver, Proposal.objects.get())
    workers.drain()
    assert target.restarts == 1


class TestStarting:
    def test_findings_wait_for_the_engineer_with_no_model(self, monitor, workers, engineer):
        monitor.send(alert(), alert(pod="2"))
        assert shared(engineer).json()["status"] == "working"
        workers.drain()
        monitor.send(alert(), alert(pod="3"))
        investigations.start_waiting()
        found = shared(engineer).json()
        assert [one["author"] for one in found["messages"] if one["role"] == "user"] == ["system:agent"]
        assert "get_incident" in [one["tool"] for one in found["tool_calls"]]
        assert any("inventory" in one["text"] for one in found["messages"] if one["role"] == "agent")

    def test_an_incident_opened_by_a_person_is_investigated_too(self, monitor, engineer):
        actions.open_incident(user=engineer, title="Slow", severity="SEV3")
        assert Turn.objects.get().text == "Investigate INC-001"

    def test_it_can_be_switched_off(self, monitor, settings, engineer):
        settings.AGENT_AUTO_INVESTIGATE = False
        monitor.send(alert())
        assert not Conversation.objects.exists()
        assert "Findings" not in page(engineer)

    def test_it_waits_for_a_delivery_that_broke_off_but_not_for_ever(self, monitor, engineer):
        actions.add_incident(Incident(title="Slow", severity="SEV3"), actor="test", more_coming=True)
        monitor.send()
        assert not Turn.objects.exists()
        assert "Waiting to start" in page(engineer)
        Conversation.objects.update(starts_at=timezone.now())
        investigations.start_waiting()
        assert Turn.objects.count() == 1

    def test_a_person_who_writes_first_takes_its_place(self, monitor, engineer):
        actions.add_incident(Incident(title="Slow", severity="SEV3"), actor="test", more_coming=True)
        read_by_the_scheduler = Conversation.objects.get()
        assert say(engineer, "Restart inventory") == 202
        investigations._start(read_by_the_scheduler)
        assert Turn.objects.get().author == engineer

    def test_a_failing_model_still_leaves_findings(self, monitor, workers, model, engineer):
        model.otherwise = Fail(500)
        monitor.send(alert())
        workers.drain()
        assert shared(engineer).json()["messages"][-1]["author"] == BUILT_IN


class TestProposing:
    @pytest.fixture
    def proposal(self, monitor, workers, model):
        propose_restart(model)
        monitor.send(alert())
        workers.drain()
        return Proposal.objects.get()

    def test_it_proposes_and_a_person_signs(self, proposal, target, workers, approver):
        assert (proposal.status, str(proposal.requested_by), target.restarts) == (
            "pending",
            "system:agent",
            0,
        )
        sign(approver, proposal)
        workers.drain()
        assert target.restarts == 1

    @pytest.mark.parametrize("path", ["/", "/approvals/", "/approvals/1/"])
    def test_pages_call_it_the_agent(self, proposal, approver, path):
        page = factories.browser(approver).get(path.replace("1", str(proposal.pk))).text
        assert "sked by the agent" in page
        assert "system:agent" not in page

    @pytest.mark.usefixtures("transactional_db")
    def test_it_can_never_sign(self, proposal):
        agent = proposal.requested_by
        with pytest.raises(Forbidden):
            sign(agent, proposal)
        with pytest.raises(Forbidden):
            tokens.issue(agent, actor="test")
        with pytest.raises(IntegrityError):
            User.objects.filter(pk=agent.pk).update(is_approver=True)
        assert not Client().login(username=agent.username, password=agent.password)

    def test_an_expiry_costs_no_model_call_and_leaves_the_findings(self, proposal, model, workers, engineer):
        asked = len(model.requests)
        Proposal.objects.update(expires_at=timezone.now())
        transitions.expire_overdue()
        workers.drain()
        assert (shared(engineer).json()["status"], len(model.requests)) == ("idle", asked)
        assert "The pool is exhausted." in page(engineer).partition("Findings")[2]

    def test_what_a_person_asks_for_there_is_theirs_so_they_cannot_sign_it(self, monitor, workers, model):
        both = factories.user("bo", "engineer", "approver")
        monitor.send(alert())
        workers.drain()
        propose_restart(model)
        say(both, "Restart inventory")
        workers.drain()
        with pytest.raises(Forbidden):
            sign(both, Proposal.objects.get(requested_by=both))


class TestStorms:
    def test_two_run_at_once_the_worst_first_and_a_chat_does_not_wait(self, monitor, chat, workers):
        monitor.send(*unlisted(11), alert(severity="critical"))
        investigations.start_waiting()
        assert [turn.text for turn in Turn.objects.all()] == ["Investigate INC-012", "Investigate INC-001"]
        assert chat.say("What is broken?").answers
        assert Conversation.objects.exclude(starts_at=None).count() == 10

    def test_past_the_hourly_allowance_the_built_in_investigator_takes_over(
        self, monitor, workers, model, settings, chat, engineer
    ):
        settings.AGENT_AUTO_PER_HOUR = 3
        monitor.send(*unlisted(5))
        work_off(workers)
        assert [turn.answers.last().model == BUILT_IN for turn in Turn.objects.all()] == [0, 0, 0, 1, 1]
        assert len(model.requests) == 3
        assert "AGENT_AUTO_PER_HOUR" in page(engineer, "INC-005")
        assert chat.say("Hello").answers == ["Done."]
        Turn.objects.update(created_at=timezone.now() - timedelta(hours=1))
        monitor.send(alert())
        assert not Turn.objects.last().built_in

    def test_with_a_judge_to_pay_they_wait_for_the_next_hour_instead(self, monitor, settings):
        settings.AGENT_AUTO_PER_HOUR, settings.AGENT_JUDGE_MODEL = 1, "judge"
        monitor.send(*unlisted(2))
        assert Turn.objects.count() == 1
        Turn.objects.update(created_at=timezone.now() - timedelta(hours=1))
        investigations.start_waiting()
        assert Turn.objects.count() == 2

    def test_an_incident_resolved_while_it_waited_is_left_alone(self, monitor, workers, engineer):
        monitor.send(*unlisted(3))
        actions.mark_resolved(Incident.objects.get(number=3))
        work_off(workers)
        assert (Turn.objects.count(), shared(engineer, "INC-003").json()["status"]) == (2, "idle")


class TestSharing:
    @pytest.fixture(autouse=True)
    def estate(self, target):
        Service.objects.update(owner=factories.team("stock"))
        factories.service("ledger", owner="stock", restricted=True)
        factories.service("vault", owner="security", restricted=True)

    @pytest.fixture
    def member(self):
        return factories.user("mia", "engineer", teams=["stock", "security"])

    def test_only_the_owning_team_and_admins_read_it(self, monitor, workers, model, member, engineer):
        model.will("A private finding.")
        monitor.send(alert())
        workers.drain()
        for reader in (member, factories.user("al", "engineer", "admin")):
            assert shared(reader).status_code == 200
            assert "A private finding." in page(reader)
        assert "A private finding." in page(factories.user("sam", "approver", teams=["stock"]))
        assert (shared(engineer).status_code, say(engineer, "Hello")) == (404, 404)
        assert factories.api(engineer).get("/api/v1/conversations/").json()["results"] == []
        assert "A private finding." not in page(engineer)
        assert "Evidence, and what was not checked" in page(
            engineer
        )  # the finding is for all who see the incident

    def test_it_reads_what_the_whole_team_may_whoever_asks(self, monitor, workers, model, member):
        reads = [call("get_service_status", name=name) for name in ("ledger", "vault")]
        model.will(*reads, "Looked.", *reads)
        monitor.send(alert())
        workers.drain()
        say(member, "And the vault?")
        workers.drain()
        assert [one.code for one in ToolCall.objects.filter(tool="get_service_status")] == [
            "",
            "not_found",
        ] * 2

    def test_without_a_team_all_read_it_and_it_reads_nothing_restricted(
        self, monitor, workers, model, engineer
    ):
        model.will(call("get_service_status", name="ledger"))
        monitor.send(alert(service=None))
        workers.drain()
        assert [one["code"] for one in shared(engineer).json()["tool_calls"]] == [None, None, "not_found"]

    def test_a_new_owner_does_not_inherit_what_the_old_one_could_read(self, monitor, workers, member):
        monitor.send(alert())
        workers.drain()
        heir = factories.user("hal", "engineer", teams=["web"])
        Service.objects.filter(name="inventory").update(owner=factories.team("web"))
        assert (shared(heir).status_code, shared(member).status_code) == (404, 404)
        heir.teams.add(factories.team("stock"))
        assert shared(heir).status_code == 200
