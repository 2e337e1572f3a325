import pytest

from agent.chat import retention
from agent.models import Conversation, Event, ToolCall
from approvals.models import Proposal
from audit.models import Entry
from tests.approvals.faults import Clock
from tests.support import factories
from tests.support.chat import Chat
from tests.support.models import call
from tests.support.target import sign

DAY = 86_400


@pytest.fixture
def clock(monkeypatch, settings):
    settings.KEEP_CONVERSATIONS_DAYS = 30
    return Clock(monkeypatch)


def kept():
    return {str(pk) for pk in Conversation.objects.values_list("pk", flat=True)}


def propose(chat, model):
    model.will(call("get_service_status", name="inventory"), call("restart_service", name="inventory"))
    chat.say("Restart inventory")
    return Proposal.objects.get()


def test_an_old_conversation_goes_and_its_evidence_and_audit_entries_stay(
    clock, chat, model, target, approver, workers
):
    proposal = propose(chat, model)
    sign(approver, proposal)
    model.will("Done.")
    workers.drain()
    entries = list(Entry.objects.order_by("seq").values_list("hash", flat=True))
    clock.advance(29 * DAY)
    retention.prune()
    assert kept() == {chat.id}

    clock.advance(2 * DAY)
    retention.prune()
    assert (kept(), Event.objects.count(), ToolCall.objects.count()) == (set(), 0, 0)
    assert Proposal.objects.get().content_digest() == proposal.digest
    *earlier, last = Entry.objects.order_by("seq")
    assert [entry.hash for entry in earlier] == entries
    assert (last.event, last.data) == ("conversations.pruned", {"ids": [chat.id]})
    assert factories.browser(approver).get(proposal.get_absolute_url()).status_code == 200


def test_what_is_still_in_use_stays(clock, chat, model, target, engineer, workers):
    propose(chat, model)
    about_an_open_incident = Chat(engineer, workers, incident=factories.incident().id)
    queued = Chat(engineer, workers)
    queued.send("Hello")
    Chat(engineer, workers)
    clock.advance(31 * DAY)
    retention.prune()
    assert kept() == {chat.id, about_an_open_incident.id, queued.id}


def test_old_reads_through_the_api_go_too(clock, engineer):
    read = {"user": engineer, "entry_point": "api", "tool": "list_services", "arguments": {}}
    ToolCall.objects.create(**read, ended_at=retention.timezone.now())
    clock.advance(31 * DAY)
    recent = ToolCall.objects.create(**read, ended_at=retention.timezone.now())
    retention.prune()
    assert list(ToolCall.objects.all()) == [recent]


def test_by_default_everything_is_kept(clock, chat, settings):
    settings.KEEP_CONVERSATIONS_DAYS = 0
    clock.advance(9000 * DAY)
    retention.prune()
    assert kept() == {chat.id}
