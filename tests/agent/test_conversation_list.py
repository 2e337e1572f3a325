from datetime import timedelta

import pytest
from django.utils import timezone

from agent.chat import queries
from agent.models import Conversation
from tests.support import factories


@pytest.mark.parametrize("few", [0, queries.FEW])
def test_pages_hold_the_private_and_the_shared_in_order_and_no_others(db, admin, monkeypatch, few):
    monkeypatch.setattr(queries, "FEW", few)
    erin, now = factories.user("erin", "engineer", teams=["shop"]), timezone.now()
    services = [factories.service("a", owner="shop"), factories.service("b"), None]
    elsewhere = factories.service("c", owner="bank")
    expected = []
    for number in range(1, 161):
        service, shared = [*services, elsewhere][number % 4], number % 3 > 0
        made = Conversation.objects.create(
            owner=admin if shared or number % 5 == 0 else erin,
            incident=factories.incident(service, number=number),
            shared=shared,
            created_at=now - timedelta(minutes=number),
        )
        if made.owner == erin or (shared and service != elsewhere):
            expected.append(str(made.pk))
    api, url, seen = factories.api(erin), "/api/v1/conversations/", []
    while url:
        page = api.get(url).json()
        url, seen = page["next"], seen + [row["id"] for row in page["results"]]
    assert len(seen) > 100
    assert seen == expected


def test_a_conversation_with_only_a_misspelt_field_is_refused(engineer):
    answer = factories.api(engineer).post("/api/v1/conversations/", {"incident_id": "INC-001"})
    assert (answer.status_code, "Fields: incident" in answer.json()["detail"]) == (400, True)
