"""`/TOOL key=value`: every tool of the registry, with any model."""

from typing import Literal

import pytest
from django.utils import timezone

from agent.chat import commands
from agent.models import ToolState
from agent.tools import registry
from agent.tools.functions import from_function
from approvals import operations
from approvals.models import Proposal
from core.errors import Refusal
from tests.support import factories
from tests.support.chat import Chat
from tests.support.target import Shop, sign

FLUSH = '''
from agent.tools.functions import tool

@tool(services=["inventory"])
def flush_cache(region: str) -> dict:
    """Empty the stock cache."""
    return {"flushed": region}
'''


def probe(
    host: str, port: int, tags: list[str] | None = None, deep: bool = False, mode: Literal["a", "b"] = "a"
) -> dict:
    """Try a port."""
    return {"open": f"{host}:{port}", "tags": tags}


@pytest.mark.parametrize(
    ("typed", "arguments"),
    [
        ("db 5432", {"host": "db", "port": 5432}),
        ("host=1.10 port=1\ndeep=true", {"host": "1.10", "port": 1, "deep": True}),
        ("host=it is down port=x", {"host": "it is down", "port": "x"}),
        (r'host="a \"b\" port=2 C:\x"', {"host": r'a "b" port=2 C:\x'}),
        ("host=“a b” tags=x, 1", {"host": "a b", "tags": ["x", "1"]}),
        ('host=[x] tags=["a b", "c=d"] port=NaN', {"host": "[x]", "tags": ["a b", "c=d"], "port": "NaN"}),
        ("host= port=1", {"host": "", "port": 1}),
    ],
)
def test_values_are_read_by_the_schema_and_spelt_back(typed, arguments):
    tool = from_function(probe)
    assert commands.arguments_of(tool, typed) == arguments
    assert (
        commands.arguments_of(tool, commands.command_in(commands.spell("probe", **arguments)).rest)
        == arguments
    )


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("a 1 2", "has no key"),
        ('host="a', "quotation marks"),
        ("tags=[1,", "not valid JSON"),
        ("a host=b", "twice"),
    ],
)
def test_what_cannot_be_read_says_why(typed, why):
    with pytest.raises(Refusal, match=why):
        commands.arguments_of(from_function(probe), typed)


def test_a_time_without_a_zone_is_the_askers():
    with timezone.override("Asia/Tokyo"):
        read = commands.arguments_of(registry.tools["list_changes"], "since=2025-01-31T14:00 until=15m")
    assert read == {"since": "2025-01-31T14:00:00+09:00", "until": "15m"}


def test_every_tool_is_a_command_that_meets_the_governor(chat):
    for name in registry.tools:
        chat.send(f"/{name} no_such_key=1")
        chat.workers.drain()
    assert [(call["tool"], call["code"]) for call in chat.calls] == [
        (name, "schema_invalid") for name in registry.tools
    ]
    assert set(operations.registry) <= set(registry.tools)


def test_a_teams_read_answers_without_the_language_model(chat, add_tool, model):
    add_tool(probe)
    answer = chat.say("/probe db 5432 tags=a").state["messages"][-1]
    assert "- open: db:5432" in answer["text"]
    assert (answer["understood"], answer["read_as"]) == (True, '/probe host=db port=5432 tags=["a"]')
    ToolState.objects.create(name="probe", disabled=True)
    assert "An admin has switched probe off" in chat.say("/probe db 1").answers[-1]
    assert model.requests == []
    assert chat.say("/var/log is full").answers[-1] == "Done."


def test_a_teams_write_is_proposed_signed_and_reported(chat, tool_folder, target, approver, model, workers):
    tool_folder.load({"mine.py": FLUSH})
    chat.say("/flush_cache eu reason=It holds old prices")
    proposal = Proposal.objects.get()
    assert (chat.status, proposal.arguments, proposal.reason) == (
        "waiting_approval",
        {"region": "eu"},
        "It holds old prices",
    )
    sign(approver, proposal)
    workers.drain()
    assert "**succeeded**" in chat.answers[-1]
    assert model.requests == []


def test_english_for_a_teams_tool_offers_its_command(chat, tool_folder, target):
    tool_folder.load({"mine.py": FLUSH})
    answer = chat.say("flush the cache").state["messages"][-1]
    assert (answer["understood"], answer["buttons"][0]["target"]) == (False, "/flush_cache region=")


def test_a_plan_reads_its_targets_and_the_page_gives_the_incident(engineer, workers, tmp_path):
    factories.incident(Shop(tmp_path).create().service)
    chat = Chat(engineer, workers, incident="INC-001")
    chat.say('/run_plan steps=[{"action": "scale_service", "arguments": {"name": "shop", "replicas": 3}}]')
    chat.say("/resolve_incident")
    assert [one.action for one in Proposal.objects.order_by("pk")][1:] == ["resolve_incident"]
    assert chat.codes == [None] * 4


def test_a_wrong_command_calls_nothing(chat, target):
    for text, expected, buttons in [
        ("/restart", "There is no command /restart.", ["/restart_service"]),
        ("/zzz", "There is no command /zzz.", ["/help"]),
        ("/get_incident a b", "Write it as `/get_incident incident_id=…`.", []),
    ]:
        answer = chat.say(text).state["messages"][-1]
        assert expected in answer["text"]
        assert (answer["understood"], [one["label"] for one in answer["buttons"]]) == (False, buttons)
    menu = chat.say("/").answers[-1]
    assert ("/restart_service name=… [reason=…]" in menu, "/get_pods" in menu, chat.calls) == (
        True,
        False,
        [],
    )


def test_completion_offers_what_this_person_can_see_and_use(engineer, target, add_tool):
    add_tool(probe)
    factories.incident(target.service)
    factories.incident(factories.service("invoices", owner="money", restricted=True))
    factories.runbook()
    browser = factories.browser(engineer)
    for typed, expected in {
        "/resta": ["/restart_service "],
        "/get_pod": [],
        "/restart_service ": ["/restart_service name=", "/restart_service reason="],
        "/restart_service name=inv": ["/restart_service name=inventory "],
        "/restart_service name=inventory ": ["/restart_service name=inventory reason="],
        "/get_incident incident_id=": ["/get_incident incident_id=INC-001 "],
        "/get_runbook slug=down": ["/get_runbook slug=service-down "],
        "/probe deep=t": ["/probe deep=true "],
        "/probe mode=": ["/probe mode=a ", "/probe mode=b "],
        "/probe host=": [],
        "/nothing ": [],
        "restart": [],
    }.items():
        found = browser.post("/chat/completions/", {"text": typed}).json()["completions"]
        assert [one["text"] for one in found] == expected, typed
