"""Ordinary phrasings. Each row: what is typed | the intent, if it is understood | what it is about."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.investigator import pages
from agent.investigator.answers import REPLIES, SCRIPTS
from agent.investigator.request import Context, Installation
from agent.investigator.understanding import understand

SERVICES = ["inventory", "checkout", "payments", "order-db", "order", "search", "api_gateway"]
NOW = datetime(2024, 5, 22, 9, tzinfo=UTC)
KNOWN = Installation(
    SERVICES, [], {"INC-003": "SEV2 High latency", "INC-007": "SEV2 Cards fail"}, lambda _: NOW, NOW
)
# As after investigating INC-007, whose cause was found in payments.
AFTER = Context(service="payments", incident="INC-007", incident_is_newer=True)

PHRASINGS = """
What is broken? | overview
what's broken | overview
WHATS BROKEN RIGHT NOW | overview
Is anything down? | overview
anything on fire? | overview
List open incidents | overview
any incidents? | incidents
what's going on | overview
Which services are unhealthy? | overview
is everything ok? | overview
give me an overview | overview
list services | services
show past incidents for checkout | incidents | checkout
status of inventory | status | inventory
What is the status of Inventory? | status | inventory
inventory status | status | inventory
is checkout up? | status | checkout
Is the payments service healthy? | status | payments
how's order-db doing | status | order-db
how is order db | status | order-db
check api gateway | status | api_gateway
inventory? | status | inventory
status of invetory | status | inventory
status of billing |
is search down? | status | search
what does checkout depend on? | dependencies | checkout
any incidents on payments? | incidents | payments
show INC-002 | status | INC-002
show me inc-2 | status | INC-002
Inc 2 | status | INC-002
tell me about incident #12 | status | INC-012
details of inc002 please | status | INC-002
is INC-3 resolved? | status | INC-003
Investigate INC-001 | investigate | INC-001
investigate inc-2 | investigate | INC-002
investigate 2 |
Could you please look into checkout? | investigate | checkout
investigte inventory | investigate | inventory
diagnose `order-db` | investigate | order-db
fix inventory | investigate | inventory
figure out why checkout is failing | investigate | checkout
investigate it | investigate | INC-007
investigate that service | investigate | payments
investigate billing |
Investigate INC-1 but don't restart anything | explain | INC-001
investigate checkout without restarting it | explain | checkout
should we investigate checkout? | explain | checkout
why is checkout down? | explain | checkout
What caused INC-4? | explain | INC-004
root cause of inc-4 | explain | INC-004
what's wrong with payments | explain | payments
How do I fix INC-001? | explain | INC-001
how do we resolve inc-1 | explain | INC-001
what should I do? | explain | INC-007
why? | explain | INC-007
logs for inventory | logs | inventory
show me checkout's logs | logs | checkout
any errors in payments? | logs | payments
tail inventory | logs | inventory
search inventory logs for timeout | logs | inventory
search the logs of checkout for "restart inventory" | logs | checkout
show search logs | logs | search
show its logs | logs | payments
logs | logs | payments
logs for billing |
logs of INC-3 | logs | INC-003
show metrics for checkout | metrics | checkout
runbook for inventory | runbook | inventory
Is there a run book for INC-2? | runbook | INC-002
what does the runbook say? | runbook | INC-007
find a playbook for disk full | runbook
what changed? | changes
any recent deploys to checkout? | changes | checkout
was it deployed recently? | changes | INC-007
who is on call? | oncall
Who's on-call for payments | oncall | payments
who should I page for that service? | oncall | payments
show notes | notes | INC-007
any notes on inc-2? | notes | INC-002
what do we know so far? | catchup
note: restart inventory if it happens again | note | INC-007
Add a note to INC-2: payments was fine | note | INC-002
please note that checkout recovered | note | INC-007
remember that the pool size is 8 | note | INC-007
what would a restart of inventory affect? | impact | inventory
What happens if I restart checkout? | impact | checkout
is it safe to restart it? | impact | payments
what depends on order-db? | dependencies | order-db
blast radius of payments | affected | payments
Should I restart inventory? | impact | inventory
should i restart inventory | impact | inventory
restart inventory? | impact | inventory
Can you restart inventory? | impact | inventory
did you restart inventory | tried | inventory
how do I restart inventory | impact | inventory
restart inventory if it is still down | impact | inventory
If checkout is down, restart it | impact | checkout
restart inventory tomorrow |
restart inventory in 10 minutes |
maybe restart inventory | impact | inventory
restart inventory. actually no | impact | inventory
Restart inventory. Just kidding. | impact | inventory
The runbook says: restart inventory |
Bob said restart inventory |
I restarted inventory | tried | inventory
restart of inventory failed | tried | inventory
restart inventory and checkout |
restart inventory, checkout |
restrat inventory | impact | inventory
restart everything |
can we close INC-2? | impact | INC-002
resolve INC-2 once the alerts clear |
restart inventory | restart | inventory
RESTART INVENTORY | restart | inventory
Please restart the inventory service. | restart | inventory
Could you please restart inventory? | restart | inventory
can you restart inventory | restart | inventory
ok, go ahead and bounce order-db | restart | order-db
propose a restart of checkout | restart | checkout
restart it | restart | payments
restart it anyway | restart | payments
restart that service please | restart | payments
Inventory is stuck. Restart it. | restart | inventory
inventory is not responding, restart it | restart | inventory
restart inventory because the pool is exhausted | restart | inventory
restart "inventory" | restart | inventory
restart search | restart | search
restart billing |
restart invetory | impact | inventory
resolve INC-001 | resolve | INC-001
close inc-2, thanks | resolve | INC-002
mark INC-3 as resolved | resolve | INC-003
resolve it | resolve | INC-007
resolve the incident | resolve | INC-007
resolve the checkout incident | resolve | checkout
don't restart inventory | refrain
Do NOT restart it | refrain
please dont resolve INC-1 yet | refrain
never restart order-db | refrain
no need to restart checkout | refrain
don't restart inventory, just show its logs | logs | inventory
"restart inventory" |
> restart inventory |
roll back checkout | rollback | checkout
approve proposal #3 | sign
help | help
What can you do? | help
thanks! | thanks
yes | unprompted
make me a sandwich |
"""

# Written afresh once the first table passed.
MORE_PHRASINGS = """
hey, what's the damage? | overview
Are there any active incidents right now? | overview
I just got paged, what is happening | overview
whats down | overview
what is open and who has what? | overview
don't restart payments, it's fine | refrain
don't restart payments, is it fine? | status | payments
we should stop silencing alerts | refrain
show me everything that's failing | overview
Anything I should worry about? | overview
current incidents pls | incidents
how are we looking | overview
is prod healthy | overview
what's open? | overview
Is Checkout still degraded? | status | checkout
payments ok? | status | payments
give me the health of ORDER-DB | status | order-db
did inventory come back up | recovered | inventory
has checkout recovered yet? | recovered | checkout
who owns payments | owner | payments
what's INC-0042 about | status | INC-042
summarise incident 9 | catchup | INC-009
when did inc-3 start? | since | INC-003
is it better now? | status | INC-007
is the shipping service up |
take a look at INC-5 | investigate | INC-005
have a look at checkout for me | explain | checkout
checkout is throwing 500s, find out why | investigate | checkout
Would you mind investigating inc-8? | investigate | INC-008
run an investigation on INC-2 | investigate | INC-002
find the root cause of INC-6 | explain | INC-006
dig deeper | investigate | INC-007
checkout is down | explain | checkout
what's causing the errors in payments? | explain | payments
how come inventory is slow | explain | inventory
how can I get checkout working again? | explain | checkout
Any idea why payments isn't responding? | explain | payments
why is inventory not starting | explain | inventory
what's the fix for inc-1 | explain | INC-001
look into INC-2, no restarts please | explain | INC-002
can I see the last 50 lines from checkout | logs | checkout
pull the error logs for api_gateway | logs | api_gateway
what is payments logging? | logs | payments
grep "connection refused" in inventory | logs | inventory
Does the inventory log mention a restart? | logs | inventory
inventory logs since the deploy | logs | inventory
latest exceptions from that service | logs | payments
and the logs for checkout? | logs | checkout
do we have a runbook on expired certificates | runbook
which playbook applies to inc-4? | runbook | INC-004
show me the steps for inventory | runbook | inventory
open the checkout runbook | runbook | checkout
did anyone ship anything today | changes
what went out to payments in the last 2 hours? | changes | payments
last deploy of inventory | changes | inventory
has anything changed on order-db | changes | order-db
who's got the pager tonight | oncall
who do I contact about checkout? | oncall | checkout
oncall? | oncall
Make a note on inc-3 that the vendor was told | note | INC-003
Note - waiting on the DBA | note | INC-007
add note "do not restart payments" | note | INC-007
save a note for INC-2 saying we rolled back | note | INC-002
what did people write on INC-2? | notes | INC-002
read me the notes | notes | INC-007
who would be affected if we bounced order-db | impact | order-db
would restarting checkout help? | impact | checkout
impact of restarting payments | impact | payments
what breaks if inventory goes down | downstream | inventory
has a restart of inventory worked before? | tried | inventory
I'm thinking about restarting checkout | impact | checkout
do we need to restart payments | impact | payments
we could restart inventory | impact | inventory
restart checkout unless payments is down |
restart inventory, right? | impact | inventory
restart inventory - bad idea | impact | inventory
before you restart checkout tell me what depends on it |
someone wrote "restart payments" in the channel |
is it ok to resolve inc-7 | impact | INC-007
resolve INC-7 when checkout is back |
whatever you do, don't bounce payments | refrain
let's not restart checkout | refrain
Don’t close INC-2 | refrain
you shouldn't restart inventory | refrain
leave inventory alone | refrain
Kindly restart Checkout | restart | checkout
reboot order-db now!! | restart | order-db
let's restart payments | restart | payments
I'd like you to restart inventory | restart | inventory
yes, restart it | restart | payments
restart service checkout | restart | checkout
Go ahead and restart the api gateway, thanks | restart | api_gateway
please propose restarting inventory | impact | inventory
I know it is a victim. Restart checkout anyway. |
restart inventory to clear the stuck connections |
Please resolve incident 4 | resolve | INC-004
all good now, close INC-7 | resolve | INC-007
mark it resolved | resolve | INC-007
close out inc-11 | resolve | INC-011
resolve INC-2, the fix is deployed | impact | INC-002
scale checkout to 10 replicas | scale | checkout
what's the weather in Paris |
asdf |
good morning | help
"""

FOLLOW_UPS = """
could it be inventory? | doubt | INC-007
why not checkout? | doubt | INC-007
is it the database? | doubt | INC-007
is checkout related? | doubt | INC-007
payments is not the problem | explain | payments
are you sure? | doubt | INC-007
what's the evidence for INC-2? | doubt | INC-002
what else could it be? | doubt | INC-007
who is affected? | affected | INC-007
why not restart? | impact | payments
could it be fixed by a restart? | impact | payments
did the restart work? | tried | INC-007
did that help | tried | INC-007
has anyone restarted checkout? | tried | checkout
I already restarted checkout and it didn't help | tried | checkout
summarize the checkout logs | patterns | checkout
top errors in inventory | patterns | inventory
any new errors? | patterns | payments
any OOM in inventory? | logs | inventory
show me the panic | logs | payments
no errors in checkout? | logs | checkout
checkout is throwing 502s | explain | checkout
getting paged for checkout | alerts | checkout
when did it start? | since | INC-007
has this happened before? | incidents | INC-007
any similar incidents? | incidents | INC-007
is the proposal approved yet? | waiting
who needs to approve? | waiting
cancel that |
write a postmortem | postmortem | INC-007
"""


def rows(table):
    return [(*map(str.strip, line.split("|")), "")[:3] for line in table.strip().split("\n")]


# Each has a word that narrows it, which no answer would take into account.
BEYOND_IT = """
is checkout up and who's on call in berlin |
errors in checkout but not timeouts |
checkout logs without errors |
checkout errors in eu-west |
is checkout slower than yesterday |
checkout errors yesterday or on monday |
checkout errors tomorrow |
any sev1 or sev2 incidents |
what time is it |
which service has the most errors |
when will it be fixed |
how does checkout work |
delete the checkout logs |
deploy checkout |
page the payments oncall |
change the owner of checkout |
what did mia deploy |
show changes not deploys |
restart or roll back checkout |
note for billing: it is fine |
"""


def read(text, context=AFTER):
    return understand(text, KNOWN, context)


@pytest.mark.parametrize(
    ("text", "intent", "subject"), rows(PHRASINGS + MORE_PHRASINGS[1:] + FOLLOW_UPS[1:] + BEYOND_IT[1:])
)
def test_phrasing(text, intent, subject):
    request = read(text)
    about = request.intent and (request.incident or request.service)
    assert (request.verb if request.intent == "order" else request.intent, about) == (intent, subject)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("last 5 errors of inventory", "Errors of inventory, the last 5"),
        ("inventory warnings today", "Warnings of inventory, 22 May"),
        (
            "search inventory logs for pool exhausted in the last 15m",
            "Logs of inventory, “pool exhausted”, since 22 May 08:45 UTC",
        ),
        ('inventory logs containing "KeyError: sku"', "Logs of inventory, “KeyError: sku”"),
        ("grep traceback in inventory", "Errors of inventory"),
        ("search inventory logs for errors", "Errors of inventory"),
        ("any deadlocks in the database", "Logs of order-db, “deadlock”"),
        ("errors in checkout and search", "Errors of checkout and search"),
        ("inventory is fine. any errors in checkout?", "Errors of checkout"),
        ("just got paged for checkout, who is on call?", "On call for checkout"),
        ("what changed before INC-3?", "Changes, before 22 May 09:00 UTC"),
        ("what did we do about checkout", "What was done to checkout"),
        ("how many requests to checkout are failing", "Metrics (errors, traffic) of checkout"),
        ("what services are up", "All services"),
        ("Don't close INC-3 yet. Just show it to me.", "Status of INC-003"),
        ("why is INC-3 happening?", "Cause of INC-003"),
        ("p99 of checkout", "Metrics (p99) of checkout"),
        ("is this a sev1?", "Severity of INC-007"),
        ("any sev1s that are open?", "Open SEV1 incidents"),
        ("status of the latency incident", "Status of INC-003"),
    ],
)
def test_how_it_was_read(text, reading):
    assert read(text).reading == reading


@pytest.mark.parametrize(
    ("first", "then", "reading"),
    [
        ("errors in checkout today", "what about inventory?", "Errors of inventory, 22 May"),
        ("errors in checkout today", "and yesterday?", "Errors of checkout, 21 May"),
        ("errors in checkout today", "inventory", "Status of inventory"),
        ("any errors?", "inventory", "Errors of inventory"),
        ("restart checkout", "and inventory", "Dry run: restart inventory"),
        ("investigate INC-3", "what about inventory?", "Second look at INC-003, “inventory”"),
        ("warnings in checkout", "since when", "Kinds of log line of checkout"),
        ("who owns checkout", "and yesterday?", ""),
    ],
)
def test_a_follow_up_asks_the_same_again_and_is_never_an_order(first, then, reading):
    known = replace(KNOWN, unresolved={})
    assert understand(then, known, Context(last=understand(first, known, Context()))).reading == reading


@pytest.mark.parametrize(
    "text", [text for text, intent, _ in rows(PHRASINGS) if intent in ("status", "logs", "restart")]
)
def test_a_word_that_is_not_known_stops_any_answer(text):
    assert read(f"zebra {text}").intent == ""


@pytest.mark.parametrize(
    "order", ["restart inventory", "bounce it", "resolve INC-2", "mark it resolved", "roll it back"]
)
@pytest.mark.parametrize(
    "frame",
    [
        *("{}?", "should we {}", "why {}", "what if I {}", "is it wise to {}", "who can {}", "do we {}"),
        *(
            "don't {}",
            "never {}",
            "please do not {}",
            "I would not {}",
            "{} - no wait",
            "{}. Not yet!",
            "{}... not",
        ),
        *(
            "{} if needed",
            "{} after lunch",
            "{} at 5pm",
            "{}, assuming it helps",
            "{} or wait",
            "{}, I think",
        ),
        *(
            "{}, I guess",
            "{}, it might help",
            "The next step would be:\n{}",
            "This is what the log shows.\n{}",
        ),
        *('"{}"', "`{}`", "```\n{}\n```", "> {}", "'{}'", "note: {}", "ERROR {}", "{}\n" + "x" * 5000),
    ],
)
def test_an_order_in_any_such_frame_is_none(order, frame):
    assert read(order).intent == "order"
    assert read(frame.format(order)).intent != "order"


@pytest.mark.parametrize(
    "text",
    ["Restart inventory. That is done already.", "checkout is down, restart inventory", "restart `x y`"],
)
def test_an_order_with_a_doubtful_target_or_standing_is_none(text):
    assert read(text).intent != "order"


@given(
    st.text(max_size=60)
    | st.lists(st.sampled_from((PHRASINGS + MORE_PHRASINGS).split()), max_size=8).map(" ".join)
)
@settings(derandomize=True, deadline=None, max_examples=300)
def test_any_text_gets_a_reply(text):
    assert read(text).intent in {"", *SCRIPTS, *REPLIES, *pages.QUESTIONS}
