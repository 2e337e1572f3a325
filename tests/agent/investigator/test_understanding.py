"""Ordinary phrasings. Each row: what is typed | the intent | what it is about."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.investigator.answers import REPLIES, SCRIPTS
from agent.investigator.understanding import Context, understand

SERVICES = ["inventory", "checkout", "payments", "order-db", "order", "search", "api_gateway"]
# As after investigating INC-007, whose cause was found in payments.
AFTER = Context(service="payments", incident="INC-007", incident_is_newer=True)

PHRASINGS = """
What is broken? | overview
what's broken | overview
WHATS BROKEN RIGHT NOW | overview
Is anything down? | overview
anything on fire? | overview
List open incidents | overview
any incidents? | overview
what's going on | overview
Which services are unhealthy? | overview
is everything ok? | overview
give me an overview | overview
list services | services
show past incidents for checkout | history | checkout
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
status of billing | status | billing
is search down? | status | search
what does checkout depend on? | status | checkout
any incidents on payments? | status | payments
show INC-002 | status | INC-002
show me inc-2 | status | INC-002
Inc 2 | status | INC-002
tell me about incident #12 | status | INC-012
details of inc002 please | status | INC-002
is INC-3 resolved? | status | INC-003
Investigate INC-001 | investigate | INC-001
investigate inc-2 | investigate | INC-002
investigate 2 | investigate | INC-002
Could you please look into checkout? | investigate | checkout
investigte inventory | investigate | inventory
diagnose `order-db` | investigate | order-db
fix inventory | investigate | inventory
figure out why checkout is failing | investigate | checkout
investigate it | investigate | INC-007
investigate that service | investigate | payments
investigate billing | investigate | billing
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
logs for billing | logs | billing
logs of INC-3 | logs | INC-003
show metrics for checkout | metrics | checkout
runbook for inventory | runbook | inventory
Is there a run book for INC-2? | runbook | INC-002
what does the runbook say? | runbook | payments
find a playbook for disk full | runbook
what changed? | changes
any recent deploys to checkout? | changes | checkout
was it deployed recently? | changes | INC-007
who is on call? | oncall
Who's on-call for payments | oncall | payments
who should I page for that service? | oncall | payments
show notes | notes | INC-007
any notes on inc-2? | notes | INC-002
what do we know so far? | notes | INC-007
note: restart inventory if it happens again | note | INC-007
Add a note to INC-2: payments was fine | note | INC-002
please note that checkout recovered | note | INC-007
remember that the pool size is 8 | note | INC-007
what would a restart of inventory affect? | impact | inventory
What happens if I restart checkout? | impact | checkout
is it safe to restart it? | impact | payments
what depends on order-db? | impact | order-db
blast radius of payments | impact | payments
Should I restart inventory? | impact | inventory
should i restart inventory | impact | inventory
restart inventory? | impact | inventory
Can you restart inventory? | impact | inventory
did you restart inventory | impact | inventory
how do I restart inventory | impact | inventory
restart inventory if it is still down | impact | inventory
If checkout is down, restart it | impact | checkout
restart inventory tomorrow | impact | inventory
restart inventory in 10 minutes | impact | inventory
maybe restart inventory | impact | inventory
restart inventory. actually no | impact | inventory
Restart inventory. Just kidding. | impact | inventory
The runbook says: restart inventory | impact | inventory
Bob said restart inventory | impact | inventory
I restarted inventory | tried | inventory
restart of inventory failed | impact | inventory
restart inventory and checkout | impact | inventory
restart inventory, checkout | impact | inventory
restrat inventory | impact | inventory
restart everything | impact | payments
can we close INC-2? | resolvable | INC-002
resolve INC-2 once the alerts clear | resolvable | INC-002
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
restart billing | restart | billing
restart invetory | restart | invetory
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
roll back checkout | unsupported
approve proposal #3 | unsupported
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
show me everything that's failing | overview
Anything I should worry about? | overview
current incidents pls | overview
how are we looking | overview
is prod healthy | overview
what's open? | overview
Is Checkout still degraded? | status | checkout
payments ok? | status | payments
give me the health of ORDER-DB | status | order-db
did inventory come back up | status | inventory
has checkout recovered yet? | status | checkout
who owns payments | status | payments
what's INC-0042 about | status | INC-042
summarise incident 9 | status | INC-009
when did inc-3 start? | status | INC-003
is it better now? | status | INC-007
is the shipping service up | status | shipping
take a look at INC-5 | investigate | INC-005
have a look at checkout for me | investigate | checkout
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
what breaks if inventory goes down | impact | inventory
has a restart of inventory worked before? | impact | inventory
I'm thinking about restarting checkout | impact | checkout
do we need to restart payments | impact | payments
we could restart inventory | impact | inventory
restart checkout unless payments is down | impact | checkout
restart inventory, right? | impact | inventory
restart inventory - bad idea | impact | inventory
before you restart checkout tell me what depends on it | impact | checkout
someone wrote "restart payments" in the channel |
is it ok to resolve inc-7 | resolvable | INC-007
resolve INC-7 when checkout is back | resolvable | INC-007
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
please propose restarting inventory | restart | inventory
I know it is a victim. Restart checkout anyway. | restart | checkout
restart inventory to clear the stuck connections | restart | inventory
Please resolve incident 4 | resolve | INC-004
all good now, close INC-7 | resolve | INC-007
mark it resolved | resolve | INC-007
close out inc-11 | resolve | INC-011
resolve INC-2, the fix is deployed | resolve | INC-002
scale checkout to 10 replicas | unsupported
what's the weather in Paris |
asdf |
good morning | help
"""

FOLLOW_UPS = """
could it be inventory? | doubt | INC-007
why not checkout? | doubt | INC-007
is it the database? | doubt | INC-007
is checkout related? | doubt | INC-007
payments is not the problem | doubt | INC-007
are you sure? | doubt | INC-007
what's the evidence for INC-2? | doubt | INC-002
what else could it be? | doubt | INC-007
who is affected? | doubt | INC-007
why not restart? | impact | payments
could it be fixed by a restart? | impact | payments
did the restart work? | tried | payments
did that help | tried | payments
has anyone restarted checkout? | tried | checkout
I already restarted checkout and it didn't help | tried | checkout
summarize the checkout logs | patterns | checkout
top errors in inventory | patterns | inventory
any new errors? | patterns | payments
any OOM in inventory? | logs | inventory
show me the panic | logs | payments
no errors in checkout? | logs | checkout
checkout is throwing 502s | explain | checkout
getting paged for checkout | explain | checkout
when did it start? | status | INC-007
has this happened before? | history | INC-007
any similar incidents? | history
is the proposal approved yet? | proposals
who needs to approve? | proposals
cancel that | proposals
write a postmortem | timeline
"""


def rows(table):
    return [(*map(str.strip, line.split("|")), "")[:3] for line in table.strip().split("\n")]


@pytest.mark.parametrize(
    ("text", "intent", "subject"), rows(PHRASINGS) + rows(MORE_PHRASINGS) + rows(FOLLOW_UPS)
)
def test_phrasing(text, intent, subject):
    request = understand(text, SERVICES, AFTER)
    assert (request.intent, request.incident or request.service) == (intent, subject)


@pytest.mark.parametrize(
    ("text", "filters"),
    [
        ("last 5 errors of inventory", {"limit": 5, "level": "error"}),
        ("5000 lines of inventory from the past 2 hours", {"limit": 100, "since": "2h"}),
        ("inventory warnings today", {"level": "warning", "since": "24h"}),
        (
            "search inventory logs for pool exhausted in the last 15m",
            {"query": "pool exhausted", "since": "15m"},
        ),
        ('inventory logs containing "KeyError: sku"', {"query": "KeyError: sku"}),
        ("grep traceback in inventory", {"query": "traceback"}),
        ("search inventory logs for errors", {"level": "error"}),
        ("any deadlocks in order-db", {"query": "deadlock"}),
        ("any OOM in inventory?", {"query": "memory"}),
        ("last 500 lines of inventory", {"limit": 100}),
        ("search inventory logs for pool between 10:00 and 11:00", {"query": "pool"}),
        ("what changed in the last week?", {"since": "7d"}),
    ],
)
def test_filters(text, filters):
    assert understand(text, SERVICES, AFTER).filters == filters


@pytest.mark.parametrize("order", ["restart inventory", "bounce it", "resolve INC-2", "mark it resolved"])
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
    assert understand(order, SERVICES, AFTER).intent in ("restart", "resolve")
    assert understand(frame.format(order), SERVICES, AFTER).intent not in ("restart", "resolve")


@pytest.mark.parametrize(
    "text",
    ["Restart inventory. That is done already.", "checkout is slow, restart inventory", "restart `x y`"],
)
def test_an_order_with_a_doubtful_target_or_standing_is_none(text):
    assert understand(text, SERVICES, AFTER).intent != "restart"


@given(
    st.text(max_size=60)
    | st.lists(st.sampled_from((PHRASINGS + MORE_PHRASINGS).split()), max_size=8).map(" ".join)
)
@settings(derandomize=True, deadline=None, max_examples=300)
def test_any_text_gets_a_reply(text):
    assert understand(text, SERVICES, AFTER).intent in {*SCRIPTS, *REPLIES}
