import pytest

from integrations.logs.patterns import generalize, render, shape


def patterns(*messages):
    return sorted({render(each) for each in generalize(map(shape, messages)).values()})


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("took 12.5 ms for user=42", "took <*> for user=<*>"),
        ("from 10.0.0.1:5432 and [fe80::1]", "from <*> and [<*>]"),
        ("GET /api/items?sort=name&up=yes done", "GET <*> done"),
        ("fetching https://shop.test/a failed", "fetching <*> failed"),
        ("mail to al@shop.test via mx.example.com", "mail to <*> via <*>"),
        ("seen Tue Mar  5 10:20:30 2024", "seen <*>"),
        ("deleting 1, 2, 3 now", "deleting <*> now"),
        ("sent 2048 bytes (2.0 KB) in <1 sec", "sent <*> in <*>"),
        ("inventory.default.svc refused", "inventory.default.svc refused"),
        ("user= uid=0", "user= uid=<*>"),
        ("done status=503", "done status=5xx"),
        ("done status=200", "done status=<*>"),
    ],
)
def test_values_are_masked(message, expected):
    assert patterns(message) == [expected]


def test_a_word_with_many_values_is_a_variable():
    assert patterns(*(f"login by {name}" for name in ("ana", "bo", "cy", "di"))) == ["login by <*>"]


def test_a_word_where_values_have_stood_is_a_variable():
    assert patterns("no such user u17", "no such user root") == ["no such user <*>"]


def test_a_few_alternatives_stay_apart():
    assert len(patterns("lost link to database", "lost link to cache")) == 2


def test_a_fault_never_hides_among_other_outcomes():
    states = ("ok", "new", "idle", "busy", "failed", "down")
    assert patterns(*(f"job is {state}" for state in states)) == [
        "job is <*>",
        "job is down",
        "job is failed",
    ]


def test_short_messages_are_not_merged_into_nothing():
    assert len(patterns("start a", "start b", "start c", "start d")) == 4


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("trip from=paris to=rome set", "trip from=beijing to=oslo set", "trip from=<*> to=<*> set"),
        ("trip [from: paris,to: rome]", "trip [from: oslo,to: rome]", "trip [from: <*>,to: rome]"),
        ("no dish 'Pizza Roma' here", "no dish 'Soup' here", "no dish '<*>' here"),
        ("loaded shop.cart as module", "loaded shop.pay as module", "loaded <*> as module"),
        ("hello from 10.0.0.1 ()", "hello from 10.0.0.2 (a.example.com)", "hello from <*>"),
        ("got ['a1', 'b2']", "got ['c3']", "got ['<*>']"),
        ("waiting ......", "waiting .........", "waiting ..."),
        ("session of user (u17) ends", "session of user (root) ends", "session of user (<*>) ends"),
        ("nodes in use a1", "nodes in use a2 spare", None),
        ("link to db.internal failed", "link to cache.internal failed", None),
        ("node is now role=primary", "node is now role=replica", None),
        ("sync of job last=fine", "sync of job last=timeout", None),
        ("cannot ship stock.Empty: no sku", "cannot ship stock.Unknown: no sku", None),
    ],
)
def test_two_names_make_a_variable_unless_they_tell_what_happened(one, other, expected):
    assert patterns(one, other) == ([expected] if expected else sorted(patterns(one) + patterns(other)))


def test_a_fault_about_many_names_is_one_pattern():
    messages = (f"link to {name}.internal failed" for name in ("db", "cache", "mail", "pay"))
    assert patterns(*messages) == ["link to <*> failed"]
