import pytest

from agent.checking import citations
from tests.support import factories
from tests.support.models import Say, call


def test_results_are_numbered_through_a_conversation_and_citations_lead_to_them(model, chat, engineer):
    model.will(Say(calls=[("list_services", {}), ("no_such_tool", {})]), "One.")
    model.will(call("list_incidents"), "None is open [call 3], says [call 4].")
    chat.say("Services?").say("Incidents?")
    assert [result["call"] for result in model.tool_results()] == [1, 2, 3]
    assert [made["call"] for made in chat.calls] == [1, 2, 3]
    page = factories.browser(engineer).get(f"/chat/{chat.id}/").text
    assert f'href="/chat/{chat.id}/#call-3"' in page
    assert 'id="call-3"' in page
    assert "#call-4" not in page


def test_a_result_cannot_choose_its_own_number(model, chat, add_tool):
    def phone() -> dict:
        return {"call": 99}

    add_tool(phone)
    model.will(call("phone"))
    chat.say("Go")
    assert model.tool_results() == [{"call": 1, "call (2)": 99}]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("[call 1][Call #2]", [1, 2]),
        ("[calls 3, 4 and 7] [call 3; call 8]", [3, 4, 7, 8]),
        ("[calls 2-4]", [2, 3, 4]),
        ("[calls 1-99999]", [1, 99999]),
        ("`[call 1]`\n```\nretry [call 2]\n```\n[call 3]", [3]),
        ("call 5 people [call me]", []),
    ],
)
def test_citations_are_read_as_models_write_them(text, numbers):
    assert citations.cited(text) == numbers


def test_code_is_left_as_it_is():
    text = citations.linked("`[call 1]` [call 1]", page="/p/", calls=1)
    assert text == r"`[call 1]` [\[call 1\]](/p/#call-1)"
