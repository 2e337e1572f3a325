from datetime import timedelta

import pytest
from django.db.models import F

from agent.governor import calls, controls, execution, sequence
from agent.governor.request import Caller
from agent.models import ToolCall, ToolState
from agent.tools import registry
from agent.tools.tool import ToolError
from core.errors import NotFound
from core.jobs import work

ERRORS = {"fail": ConnectionError(), "absent": NotFound("No such queue."), "no": ToolError("No.")}


class Rig:
    """Calls that wait until the test performs them, so that they can overlap."""

    def __init__(self, person):
        self.person = person

    def begin(self, how="work"):
        return sequence.submit(Caller(self.person, "api"), "source", {"how": how})

    def finish(self, call):
        sequence.perform_here(call)
        call.refresh_from_db()
        return call.code

    def call(self, *hows):
        return [self.finish(self.begin(how)) for how in hows]

    def trip(self):
        self.call("fail", "fail")
        assert self.state == "open"

    def rest(self):
        ToolState.objects.update(opened_at=F("opened_at") - timedelta(seconds=31))

    @property
    def state(self):
        return ToolState.objects.get(name="source").breaker


@pytest.fixture
def rig(add_tool, engineer, settings, monkeypatch):
    def source(how: str) -> dict:
        if how in ERRORS:
            raise ERRORS[how]
        return {"fine": True}

    add_tool(source)
    settings.AGENT_CIRCUIT_BREAKER_ENABLED, settings.AGENT_CIRCUIT_FAILURE_THRESHOLD = True, 2
    settings.AGENT_MAX_RETRIES = 0
    monkeypatch.setattr(work, "publish", lambda job: True)
    return Rig(engineer)


def test_it_is_off_unless_asked_for(rig, settings):
    settings.AGENT_CIRCUIT_BREAKER_ENABLED = False
    assert rig.call("fail", "fail", "fail", "work") == ["tool_failed"] * 3 + [""]


def test_it_opens_after_failures_in_a_row(rig):
    rig.call("fail", "work", "fail")
    assert rig.state == "closed"
    assert rig.call("fail", "work") == ["tool_failed", "circuit_open"]
    assert sequence.submit(Caller(rig.person, "api"), "list_services", {}).status == "running"


@pytest.mark.parametrize("how", ["absent", "no"])
def test_an_answer_such_as_not_found_is_no_failure(rig, how):
    assert rig.call(how, how, how, "work")[-1] == ""


def test_half_open_lets_one_trial_through(rig):
    rig.trip()
    rig.rest()
    trial = rig.begin()
    assert (rig.state, rig.begin().code) == ("half open", "circuit_open")
    assert (rig.finish(trial), rig.state) == ("", "closed")
    assert rig.call("fail", "work") == ["tool_failed", ""]


def switched_off(call):
    controls.switch(registry.tools["source"], on=False, actor="root")
    sequence.perform_here(call)
    controls.switch(registry.tools["source"], on=True, actor="root")


@pytest.mark.parametrize("ending", [sequence.perform_here, calls.cancel, calls.recover, switched_off])
def test_a_trial_that_fails_or_is_cancelled_or_lost_reopens_it_for_a_whole_rest(rig, ending):
    rig.trip()
    rig.rest()
    ending(rig.begin("fail"))
    assert (rig.state, rig.call("work")) == ("open", ["circuit_open"])
    rig.rest()
    assert rig.call("work") == [""]


def test_an_ordinary_call_that_is_cancelled_counts_for_nothing(rig):
    rig.call("fail")
    calls.cancel(rig.begin())
    assert rig.state == "closed"
    rig.call("fail")
    assert rig.state == "open"


def test_a_late_result_from_before_an_opening_changes_nothing(rig):
    late = [rig.begin(how) for how in ("work", "work", "fail", "fail")]
    rig.trip()
    assert (rig.finish(late[0]), rig.state) == ("", "open")
    rig.rest()
    trial = rig.begin()
    assert (rig.finish(late[1]), rig.state) == ("", "half open")
    rig.finish(trial)
    assert ([rig.finish(call) for call in late[2:]], rig.state) == (["tool_failed"] * 2, "closed")


def test_a_result_after_the_deadline_is_dropped_and_the_time_out_counts(rig):
    rig.call("fail")
    slow = work.claim(ToolCall, rig.begin().pk)
    ToolCall.objects.filter(pk=slow.pk).update(started_at=F("started_at") - timedelta(seconds=31))
    assert calls.wait(ToolCall.objects.get(pk=slow.pk)).code == "timeout"
    execution.perform(slow)
    assert (ToolCall.objects.get(pk=slow.pk).code, rig.state) == ("timeout", "open")
