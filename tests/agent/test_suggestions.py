"""What an empty chat suggests."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agent.chat import suggestions
from agent.investigator.request import Context, Installation
from agent.investigator.understanding import understand
from agent.models import Conversation
from incidents.changes.models import Change
from incidents.models import Service
from incidents.oncall.models import Shift
from tests.support import factories
from tests.support.chat import Chat
from tests.support.target import Target

# How each starts, and what the built-in investigator must take it for.
INTENTS = {
    "What can you do": "help",
    "What is broken": "overview",
    "Investigate": "investigate",
    "What caused": "explain",
    "Summarize": "patterns",
    "What changed": "changes",
    "Show the metrics": "metrics",
    "What would a restart": "impact",
    "Who is on call": "oncall",
    "What is the status": "status",
    "Can we close": "impact",
}


def suggested_as_it_grows(person, folder, name):
    found = suggestions.in_general(person)
    service = factories.service(name, status="down", metrics={"up": "up"})
    now = timezone.now()
    Shift.objects.create(person="Kim", starts_at=now, ends_at=now + timedelta(days=1))
    found += suggestions.in_general(person)
    Service.objects.update(config={key: Target(folder).entry[key] for key in ("logs", "restart")})
    Change.objects.create(service=service, kind="deploy", summary="Version 2", time=now)
    incident = factories.incident(Service.objects.get())
    return list(
        dict.fromkeys(found + suggestions.in_general(person) + suggestions.for_incident(person, incident))
    )


@pytest.mark.parametrize(
    "name", ["inventory", "eu-1.pay_gw", "deploy", "logs", "metrics", "status", "3scale"]
)
def test_the_investigator_understands_each_whatever_the_service_is_called(engineer, tmp_path, name):
    seen = set()
    for question in suggested_as_it_grows(engineer, tmp_path, name):
        [intent] = [intent for start, intent in INTENTS.items() if question.startswith(start)]
        request = understand(question, Installation([name]), Context())
        assert request.intent == intent, question
        assert intent in ("help", "overview") or request.service == name or request.incident == "INC-001"
        seen.add(intent)
    assert name != "inventory" or seen == set(INTENTS.values())


def test_each_is_answered_from_reads_that_work(engineer, workers, tmp_path):
    for question in suggested_as_it_grows(engineer, tmp_path, "inventory"):
        if "metrics" not in question:  # which takes a Prometheus
            chat = Chat(engineer, workers).say(question)
            assert "did not understand" not in chat.answers[0]
            assert set(chat.codes) == (set() if question == "What can you do?" else {None}), question


def test_they_name_only_what_the_asker_may_see(engineer):
    factories.incident(factories.service("vault", owner="security", restricted=True, status="down"))
    factories.service("web", status="operational")
    assert suggestions.in_general(engineer) == ["What is broken?", "What is the status of web?"]


def test_a_conversation_offers_them_only_while_it_is_empty(chat, engineer, target):
    browser, url = factories.browser(engineer), Conversation.objects.get().get_absolute_url()
    for page in ("/", "/chat/", url):
        assert 'value="Investigate inventory"' in browser.get(page).text
    chat.say("Hello")
    assert "suggestions" not in browser.get(url).text
