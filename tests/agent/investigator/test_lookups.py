"""What a look-up leaves out, it names."""

from tests.support import factories
from tests.support.http import Reply


def test_services_beyond_the_first_four_are_named(chat):
    names = ["alpha", "bravo", "charlie", "delta", "echo"]
    for name in names:
        factories.service(name)
    [answer] = chat.say(f"status of {', '.join(names)}").answers
    assert [call["arguments"]["name"] for call in chat.calls] == names[:4]
    assert "did not look at echo." in answer


def test_metrics_that_were_not_queried_are_named(chat, server, monkeypatch):
    server.on("*", Reply(json={"status": "success", "data": {"result": []}}))
    monkeypatch.setenv("PROMETHEUS_URL", server.url)
    factories.service(metrics={f"m{number}": "up" for number in range(7)})
    assert "Not queried: m6." in chat.say("metrics of inventory").answers[0]
