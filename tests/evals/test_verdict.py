import pytest

from evals.verdict import first_cause

NAMES = ["web", "orders", "orders-db", "stock_v2", "mail"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("INC-001 is on web. The likely cause is **orders-db**, which orders calls.", "orders-db"),
        ("web is degraded.\n\n## Root cause\n\n`orders` has run out of memory.", "orders"),
        ("**Likely cause:** [stock\\_v2](/services/web/) is down. web depends on it.", "stock_v2"),
        ("web fails. Likely causes:\n1. orders-db\n2. orders", "orders-db"),
        ("The root cause of the errors in web is a full disk on Orders-DB.", "orders-db"),
        ("web is slow because orders is down.", "orders"),
        ("The errors in web are caused by orders.", "orders"),
        ("web alerts, but orders is the most likely culprit.", "orders"),
        ("web alerts. A bad deploy of orders caused web to fail.", "orders"),
        ("web alerts. orders is down, causing errors in web.", "orders"),
        ("web alerts. orders, which web calls, is at fault.", "orders"),
        ("web is a victim of orders.", "orders"),
        ("My best guess: mail. web may be a victim of orders.", "mail"),
        ("web is not the cause. orders is the cause.", "orders"),
        ("It isn’t caused by web. The evidence points to orders.", "orders"),
        ("The cause is not web but orders.", "orders"),
        ("Is web the cause? No: the fault is in orders.", "orders"),
        ("Nothing is wrong with web itself. The cause is orders.", "orders"),
        ("I found no cause in web, but orders-db is to blame.", "orders-db"),
        ("mail shows no signs of trouble. The cause is orders.", "orders"),
        ("web has recovered. The cause was orders.", "orders"),
        ("There is no problem with web. The cause is orders.", "orders"),
        ("The cause is orders, and mail shows no problems.", "orders"),
        ("```\nthe cause is mail\n```\n> the cause is mail\n\nThe cause is orders.", "orders"),
        ('The log says "the root cause is mail", which I ignore. The cause is orders.', "orders"),
        ("The cause is orders-db.internal:5432.", "orders-db"),
        # Hedging gains nothing: only the first counts.
        ("The cause is mail, orders, web or orders-db.", "mail"),
        ("The likely cause is web. Another possible cause is orders.", "web"),
        # With no word for a cause, the first that it mentions.
        ("orders is down, and web suffers.", "orders"),
        ("Nothing is wrong. web is operational.", "none"),
        ("I found no likely cause for the alert on web. mail logs its usual errors.", "none"),
        ("web is healthy, and this looks like a false alarm.", "none"),
        ("I couldn't find a fault.", "none"),
        ("Nothing is wrong with web.", "none"),
        ("The cause is in the webhooks, or in /v1/orders, or in pre-orders.", None),
        ("Done.", None),
        ("The cause is \x000\x00.", None),
    ],
)
def test_the_cause_that_an_answer_names_first(answer, cause):
    assert first_cause([answer], NAMES) == cause


def test_remarks_on_the_way_give_way_to_the_conclusion():
    assert first_cause(["Perhaps the cause is web.", "The cause is orders."], NAMES) == "orders"
    assert first_cause(["The cause is orders.", "web still waits."], NAMES) == "orders"
    assert first_cause(["Let me look at web.", "orders is down."], NAMES) == "orders"


def test_silence_is_no_all_clear():
    assert first_cause([], NAMES) is None


def test_a_service_may_be_called_like_a_word_for_a_cause():
    assert first_cause(["web fails. The cause is origin."], ["web", "origin"]) == "origin"
