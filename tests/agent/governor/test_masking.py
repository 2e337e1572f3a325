"""Masking from end to end: the model's requests, stored rows, our log and the audit log."""

import json
import logging

import pytest
from django.apps import apps
from django.conf import settings

from approvals import decisions
from approvals.models import Proposal
from audit.models import Entry
from tests.support import factories
from tests.support.models import Say, call
from tests.support.tools import read

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
SECRETS = {
    TOKEN: f"pushed with {TOKEN}",
    "s3cr3tInUrl": "dialling postgres://shop:s3cr3tInUrl@db/shop",
    "s3cr3tInJson": '{"password": "s3cr3tInJson"}',
    "s3cr3tInPair": "api_key=s3cr3tInPair",
    "MIIEvQIBADANBgkq": "-----BEGIN "
    + "PRIVATE KEY-----\\n"
    + "MIIEvQIBADANBgkq" * 4
    + "\\n-----END PRIVATE KEY-----",
}
PERSONAL = {
    "203.0.113.7": "ip-1",
    "pat@example.com": "email-1",
    "+1 202 555 0143": "phone-1",
    "4111 1111 1111 1111": "card-1",
}
KEPT = ["2025-01-31T14:07:00Z", "v2.14.1", "4bf92f3577b34da6a3ce929d0e0e4736"]


def everything_stored():
    return str([list(kind._default_manager.values()) for kind in apps.get_models()])


@pytest.fixture
def our_log(caplog):
    """As the configured handler would write it."""
    [handler] = [one for one in logging.getLogger().handlers if one.name in settings.LOGGING["handlers"]]
    return lambda: "\n".join(map(handler.format, caplog.records))


def test_no_secret_reaches_the_model_a_row_our_log_or_the_audit_log(
    tool_folder, target, chat, model, approver, workers, our_log
):
    spill = "\n".join(f"2025-01-31T14:06:00Z ERROR {line}" for line in SECRETS.values())
    target.log.write_text(spill + "\n")
    tool_folder.python(f"""
        @tool(side_effect="read")
        def crash(): raise ValueError({spill!r})
        @tool(side_effect="read")
        def complain(text: str): return {{"error": {spill!r}}}
        def mend(): return {spill!r}
    """)
    model.will(call("search_service_logs", service="inventory"), call("crash"), call("complain", text=TOKEN))
    model.will(call("mend", reason=f"It leaks {TOKEN}"), f"Rotate {TOKEN}")
    chat.say(f"Is {TOKEN} in the logs?")
    proposal = Proposal.objects.get()
    decisions.approve(
        proposal.pk, user=approver, rationale=f"We must rotate {TOKEN} today.", digest=proposal.digest
    )
    workers.drain()
    assert chat.codes == [None, "tool_failed", "tool_error", None]
    audit = str(list(Entry.objects.values()))
    for place in (model.heard, everything_stored(), our_log(), audit):
        assert "postgres://shop:[secret]@db/shop" in place
        assert [secret for secret in SECRETS if secret in place] == []


def test_a_cut_leaves_no_half_of_a_secret(add_tool, engineer):
    def source(lead: int) -> str:
        return f"{'x' * lead} {TOKEN} {'y' * 2000}"

    add_tool(source, max_result_bytes=700)
    shown = [read(engineer, "source", lead=lead).result["result"] for lead in range(520, 620, 10)]
    assert {"[secret]" in text for text in shown} == {True, False}
    assert not any("ghp_" in text for text in shown)


@pytest.fixture
def personal(target):
    target.log.write_text(f"{KEPT[0]} ERROR {KEPT[1]} trace_id={KEPT[2]} refused {', '.join(PERSONAL)}\n")


def test_the_model_works_with_pseudonyms_and_people_see_true_values(personal, chat, model):
    model.will(call("search_service_logs", service="inventory"), "It is email-1, from ip-1.")
    assert chat.say("Who was refused?").answers == ["It is pat@example.com, from 203.0.113.7."]
    model.will(call("search_service_logs", service="inventory", query="ip-1"))
    chat.say("More from 203.0.113.7?")
    assert chat.calls[1]["arguments"]["query"] == "203.0.113.7"
    for stored, seen in zip(chat.calls, model.tool_results(), strict=True):
        assert all(value in stored["result"]["lines"][0] for value in PERSONAL)
        assert all(word in seen["lines"][0] for word in [*PERSONAL.values(), *KEPT])
    assert [value for value in PERSONAL if value in model.heard] == []


def test_an_approver_never_signs_a_pseudonym(personal, tool_folder, chat, model, approver, workers):
    tool_folder.python("def block(address: str): return f'Blocked {address}'")
    model.will(call("search_service_logs", service="inventory"), call("block", address="ip-9"))
    model.will(Say(calls=[("block", {"address": "ip-1", "reason": "ip-1 floods us"})]))
    assert chat.say("Block them").codes == [None, "schema_invalid", None]
    proposal = Proposal.objects.get()
    assert (proposal.arguments, proposal.reason) == ({"address": "203.0.113.7"}, "203.0.113.7 floods us")
    assert "ip-1" not in json.dumps(proposal.signed_content(), default=str)
    assert "ip-1" not in factories.browser(approver).get(proposal.get_absolute_url()).text

    rationale = f"Agreed, after hearing from {', '.join(PERSONAL)}"
    decisions.approve(proposal.pk, user=approver, rationale=rationale, digest=proposal.digest)
    workers.drain()
    kept = Entry.objects.get(event="proposal.approved").data_text
    assert [value for value in PERSONAL if value in kept] == ["203.0.113.7"]
    assert model.tool_results()[-1]["output"] == "<data>Blocked ip-1</data>"
