from dataclasses import replace

import pytest

from agent.governor import calls, execution, sequence
from agent.governor.request import Caller
from agent.models import ToolCall
from agent.runtime.store import TurnStore
from agent.tools import registry
from agent.tools.tool import BUILT_IN, ToolError
from approvals.models import Proposal
from audit.models import Entry
from core.jobs import work
from incidents.models import Runbook
from tests.support import factories
from tests.support.models import call


@pytest.fixture
def jot(add_tool, db):
    """Adds a tool that stores a row, and then raises `error` if there is one."""

    def add(*, built_in, error=None):
        def jot(incident_id: str, text: str) -> dict:
            factories.runbook(f"note-{Runbook.objects.count()}", text)
            if error:
                raise error
            return {"saved": True}

        add_tool(jot, side_effect="annotate")
        if built_in:
            registry.tools["jot"] = replace(registry.tools["jot"], source=BUILT_IN)

    factories.incident(factories.service())
    return add


NOTE = {"incident_id": "inc-1", "text": "Ask pat@example.com"}
either = pytest.mark.parametrize("built_in", [True, False])


@either
def test_an_annotation_needs_no_signature_and_is_audited(jot, built_in, chat, model):
    jot(built_in=built_in)
    model.will(call("jot", **NOTE))
    assert chat.say("Note it").calls[0]["result"] == {"saved": True}
    assert (Runbook.objects.count(), Proposal.objects.count()) == (1, 0)
    assert factories.events("tool.") == ["tool.annotating"] * (not built_in) + ["tool.annotated"]
    entry = Entry.objects.get(event="tool.annotated")
    assert (entry.actor, entry.target, entry.service, entry.incident) == (
        "erin",
        "jot",
        "inventory",
        "INC-001",
    )
    assert "Ask " in entry.data_text
    assert "pat@example.com" not in entry.data_text


def test_a_built_in_annotation_that_fails_leaves_nothing(jot, chat, model):
    jot(built_in=True, error=ConnectionError())
    model.will(call("jot", **NOTE))
    assert chat.say("Note it").codes == ["tool_failed"]
    assert (Runbook.objects.count(), factories.events("tool.")) == (0, [])


def test_a_built_in_annotation_is_undone_when_its_record_cannot_be_written(jot, chat, model, monkeypatch):
    jot(built_in=True)
    monkeypatch.setattr("agent.governor.execution._record", lambda *_: 1 / 0)
    model.will(call("jot", **NOTE))
    assert chat.say("Note it").calls[0]["status"] == "failed"
    assert Runbook.objects.count() == 0


@pytest.mark.parametrize("error", [ConnectionError(), ToolError("Busy.", passing=True)])
def test_a_teams_annotation_is_not_retried(jot, chat, model, error):
    jot(built_in=False, error=error)
    model.will(call("jot", **NOTE))
    said = chat.say("Note it").calls[0]["result"]["error"]
    assert (calls.MAY_HAVE_RUN in said) == isinstance(error, ConnectionError)
    assert Runbook.objects.count() == 1
    assert factories.events("tool.") == ["tool.annotating", "tool.annotation_failed"]


@either
def test_a_turn_that_carries_on_after_a_crash_does_not_annotate_again(
    jot, built_in, chat, model, monkeypatch
):
    jot(built_in=built_in)
    append = TurnStore.append

    def crash_once(store, event):
        if event.get_function_responses():
            monkeypatch.setattr(TurnStore, "append", append)
            raise OSError("the disk went away")
        append(store, event)

    monkeypatch.setattr(TurnStore, "append", crash_once)
    model.will(call("jot", **NOTE))
    assert chat.say("Note it").status == "failed"
    model.will(call("jot", **NOTE))
    chat.api.post(f"{chat.url}retry/")
    chat.workers.drain()
    assert chat.status == "idle"
    assert (Runbook.objects.count(), len(chat.calls)) == (1, 1)
    assert [result["saved"] for result in model.tool_results()] == [True]
    model.will(call("jot", **NOTE), call("jot", **NOTE | {"text": "Another"}))
    chat.say("Note it again, and another")
    assert Runbook.objects.count() == 3


@either
def test_a_call_given_up_before_it_began_has_no_effect(jot, built_in, engineer, monkeypatch):
    jot(built_in=built_in)
    monkeypatch.setattr("core.jobs.work.publish", lambda job: True)
    claimed = work.claim(ToolCall, sequence.submit(Caller(engineer, "api"), "jot", NOTE).pk)
    calls.recover(claimed)
    execution.perform(claimed)
    assert (Runbook.objects.count(), factories.events("tool.")) == (0, [])
    assert calls.MAY_HAVE_RUN in ToolCall.objects.get().error


@pytest.mark.parametrize("entry_point", ["cli", "mcp", "tool"])
def test_only_the_agent_and_the_api_may_annotate(jot, engineer, entry_point):
    jot(built_in=True)
    assert sequence.run(Caller(engineer, entry_point), "jot", NOTE).code == "tool_not_offered"
    assert factories.api(engineer).post("/api/v1/tools/jot/", NOTE).status_code == 200
    assert Runbook.objects.count() == 1
