import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agent.runtime.pseudonyms import Pseudonyms


def test_each_kind_is_numbered_in_order_of_appearance():
    text = "10.0.0.1:5432 10.0.0.2 10.0.0.1 bob@example.com +14155552671 4111111111111111"
    assert Pseudonyms({}).hide(text) == "ip-1:5432 ip-2 ip-1 email-1 phone-1 card-1"


def test_pseudonyms_survive_storage():
    first = Pseudonyms({})
    first.hide("10.0.0.1")
    second = Pseudonyms(json.loads(json.dumps(first.known)))
    assert second.hide("10.0.0.2 10.0.0.1") == "ip-2 ip-1"
    assert second.known == {"ip-1": "10.0.0.1", "ip-2": "10.0.0.2"}


def test_json_keys_and_values_are_hidden_and_revealed():
    pseudonyms = Pseudonyms()
    value = {"10.0.0.1": [3, None, {"by": "bob@example.com"}]}
    assert pseudonyms.hide(value) == {"ip-1": [3, None, {"by": "email-1"}]}
    assert pseudonyms.reveal(pseudonyms.hide(value)) == value


def test_only_whole_pseudonyms_are_revealed():
    pseudonyms = Pseudonyms({"ip-1": "10.0.0.1", "ip-10": "10.0.0.10"})
    assert pseudonyms.reveal("ip-1:5432, ip-10.") == "10.0.0.1:5432, 10.0.0.10."
    assert pseudonyms.reveal("ip-10-0-0-1 zip-1 ip-1a IP-1") == "ip-10-0-0-1 zip-1 ip-1a IP-1"


def test_a_real_name_keeps_its_spelling_when_that_is_free():
    pseudonyms = Pseudonyms()
    assert pseudonyms.hide("ip-1 is 10.0.0.1") == "ip-1 is ip-2"
    assert pseudonyms.unknown("ip-1") == []


def test_a_real_name_gets_a_stand_in_when_its_spelling_is_taken():
    pseudonyms = Pseudonyms({"ip-1": "10.0.0.1"})
    assert pseudonyms.hide("ip-1 is 10.0.0.1") == "ip-2 is ip-1"
    assert pseudonyms.reveal("ip-2 is ip-1") == "ip-1 is 10.0.0.1"


def test_values_that_run_into_their_neighbours_are_hidden_with_them():
    pseudonyms = Pseudonyms({"ip-1": "10.0.0.1", "phone-1": "+14155552671"})
    text = "10.0.0.1-5 10.0.0.1+14155552671 10.0.0.1-10.0.0.9"
    assert pseudonyms.hide(text) == "ip-2 ip-3 ip-1-ip-4"
    assert pseudonyms.reveal(pseudonyms.hide(text)) == text


def test_a_value_stays_hidden_when_it_returns_without_its_label():
    pseudonyms = Pseudonyms()
    assert pseudonyms.hide("phone: 4155552671") == "phone: phone-1"
    assert pseudonyms.hide(pseudonyms.reveal("try phone-1")) == "try phone-1"


def test_invented_and_miscapitalised_pseudonyms_are_listed_once():
    pseudonyms = Pseudonyms({"ip-1": "10.0.0.1"})
    value = {"hosts": ["ip-1", "ip-7", "ip-7:80", "ip-10-0-0-1"], "why": "email-2 IP-1 CARD-1234"}
    assert pseudonyms.unknown(value) == ["ip-7", "email-2", "IP-1"]


def test_an_invention_does_not_become_known_by_passing_through_the_history():
    pseudonyms = Pseudonyms()
    assert pseudonyms.hide(pseudonyms.reveal("block ip-1") + " 10.0.0.1") == "block ip-1 ip-2"
    assert pseudonyms.unknown("block ip-1") == ["ip-1"]


PIECES = [*"-_.: \\n15aé１\ud800+@", "ip-", "ip-1", "ip-2", "IP-1", "email-1", "phone-1", "phone: "]
PIECES += ["10.0.0.1", "10.0.0.2", "fe80::1", "bob@example.com", "+14155552671", "4111111111111111"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXT, max_size=4))
def test_revealing_undoes_hiding(messages):
    pseudonyms = Pseudonyms()
    hidden = [pseudonyms.hide(message) for message in messages]
    assert pseudonyms.unknown([text for text in hidden if "IP-" not in text]) == []
    assert pseudonyms.reveal(hidden) == messages
