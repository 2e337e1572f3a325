"""Kinds of wording. Each row: what is typed | how it is read, or nothing if it is not understood."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from agent.investigator.request import Context, Installation
from agent.investigator.understanding import understand

NOW = datetime(2024, 5, 22, 9, tzinfo=UTC)
KNOWN = Installation(
    services=["shop", "checkout", "payments", "search", "cache", "orders-db"],
    unresolved={"INC-003": "SEV3 Search results are stale", "INC-004": "SEV1 Orders fail with HTTP 500"},
    opened_at=lambda _: NOW,
    now=NOW,
    titles={
        "INC-002": ("Card payments time out", "payments"),
        "INC-003": ("Search results are stale", "search"),
        "INC-004": ("Orders fail with HTTP 500", "checkout"),
    },
    alerts={"HighErrorRate": ["INC-004"]},
    teams={"web": ["checkout", "shop"], "money": ["payments"]},
    people=["Kim Park", "mia", "noor", "will"],
    summaries=["Index every 30 minutes", "Raise the pool from 10 to 40"],
)
ON_A_PAGE = Context(incident="INC-004", incident_is_newer=True, page="INC-004")

PEOPLE_AND_TEAMS = """
what did mia deploy | Deploys, mia
mia's last deploy | Deploys, mia
what's noor been up to | Changes, noor
is Kim on call? | On call, kim
what is mia working on | Open incidents, mia
what did mia say on INC-4 | Notes on INC-004, mia
who's on call for the money team | On call for payments
how are web's services doing | Status of checkout and shop
what did bob deploy |
what did she deploy |
what did mia not deploy |
what did mia and noor deploy |
how much money are we losing |
"""
TITLES_AND_ALERTS = """
tell me about the stale results one | Status of INC-003
who has the card payments incident | Who has INC-002
why are orders failing | Cause of INC-004
status of the sev3 | Status of INC-003
is HighErrorRate still firing | Alerts of INC-004
status of the refunds incident |
resolve the stale results one | Dry run: resolve INC-003
"""
PHRASAL_VERBS = """
when did checkout fall over | Since when for checkout
did anything get rolled out to shop | Deploys of shop
who kicked off the last deploy | Deploys
pull up the checkout runbook | Runbook for checkout
has anyone picked up INC-4 | Who has INC-004
is checkout playing up | Status of checkout
who picked it up | Who has INC-004
catch us up on INC-4 | Catch-up on INC-004
who took over INC-4 | Who has INC-004
was shop scaled up | What was done to shop
is checkout memory creeping up | Metrics (memory) of checkout
when has checkout gone down | Since when for checkout
who do i wake up for payments | On call for payments
"""
SHORTHAND = """
wats broken | What is broken now
hows checkout lookin | Status of checkout
errs in payments yday | Errors of payments, 21 May
cpu/mem on checkout | Metrics (cpu, memory) of checkout
checkout logs -n 20 | Logs of checkout, the last 20
grep currency checkout | Logs of checkout, “currency”
tldr inc4 | Catch-up on INC-004
whats teh status of paymnets | Status of payments
"""
CHATTER = """
sorry was in a meeting, where are we with INC-4 | Catch-up on INC-004
my boss is asking, how long has checkout been down | Since when for checkout
hey team, sorry to bother, but is payments ok? | Status of payments
phone's blowing up, what's wrong | What is broken now
I was away since monday, what changed? | Changes, since 20 May 00:00 UTC
I was away yesterday, what changed? |
we are in staging, is checkout down? |
I'm looking at billing, is it down? |
"""
FOLLOW_UPS = """
checkout errors >> what about cache | Errors of cache
is checkout up >> same for shop | Status of shop
is checkout up >> since when? | Since when for checkout
what did mia deploy >> and noor? | Deploys, noor
checkout errors today >> and before that? | Errors of checkout, before 22 May 00:00 UTC
checkout errors since the deploy >> and before that? | Errors of checkout, before the last deploy
checkout errors >> and before that? |
billing errors in staging >> same for shop |
"""
WRITES = """
could you please restart checkout? | Propose: restart checkout
can you roll checkout back to 2.3.1 please | Propose: roll back checkout, version 2.3.1
please scale shop up to 6 | Propose: scale shop, replicas 6
mute INC-4 for 30m thx | Propose: silence INC-004, minutes 30
can checkout be restarted | Dry run: restart checkout
could payments be rolled back | Dry run: roll back payments
can INC-3 be closed | Dry run: resolve INC-003
would you restart checkout? | Dry run: restart checkout
can you please tell me if I should restart checkout? | Dry run: restart checkout
I need checkout restarted | Dry run: restart checkout
what happened to the checkout rollback | What was done to checkout
was the checkout deploy backed out? | What was done to checkout
status of the checkout rollback | What was done to checkout
"""
NEAR_ANOTHER_QUESTION = """
is anything else down besides checkout | What is broken now
what services does checkout call | Dependencies of checkout
is payments affected | Status of payments
is INC-4 unassigned | Who has INC-004
is there a fix in progress for checkout | What was done to checkout
how do i fix a full disk | Runbook, “full disk”
any errors anywhere? | Errors of all services
any new errors anywhere? |
is INC-3 related to INC-4 |
is checkout up? who's on call? | Status of checkout; On call
what version is checkout supposed to run |
catch me up on INC-4 in two lines | Catch-up on INC-004
that stale results thing from earlier, did it ever get closed | Status of INC-003
INC-3 from earlier, is it resolved? | Status of INC-003
"""
ADDED_KINDS = """
list everything that changed, config too | Changes
changes to shop including config | Changes of shop
any deploys or config changes on shop | Changes of shop
config changes on shop | Configuration changes of shop
shop logs, errors as well | Logs of shop
shop metrics including cpu | Metrics of shop
list incidents, resolved ones too | Incidents
"""
A_STATEMENT_THAT_NARROWS = """
seeing some slow query warnings in checkout, are those still happening | Warnings of checkout, “slow query”
I saw errors in shop, when did they start | Kinds of log line of shop
I noticed gremlins in the checkout basket, are those still there |
this is staging, is checkout down? |
billing is acting strange, is it down? |
any errors in shop? I'm on the EU cluster |
show me checkout errors, last hour | Errors of checkout, since 22 May 08:00 UTC
is checkout up? I mean in staging |
"""
STATES_OF_A_WRITE = """
are any alerts silenced at the moment | What was done
any active silences? | What was done
is there a silence on INC-3 | What was done to INC-003
is checkout restarting | What was done to checkout
any restart needed for checkout? | Dry run: restart checkout
what if we restarted checkout | Dry run: restart checkout
"""
REASONS = """
mute the search alerts for 2h, they're just noise right now | Propose: silence search, minutes 120
kick checkout, its wedged | Propose: restart checkout
restart shop, it's not responding | Propose: restart shop
silence shop for 30 min, we know its checkout | Propose: silence shop, minutes 30
resolve INC-3, it's fine now | Propose: resolve INC-003
scale shop to 8, traffic is spiking | Propose: scale shop, replicas 8
roll back checkout, the deploy broke it | Propose: roll back checkout
please restart checkout, it's throwing 500s | Propose: restart checkout
restart checkout, the failing pod | Dry run: restart checkout
restart checkout, it's a bad idea | Dry run: restart checkout
restart checkout, it's fine | Dry run: restart checkout
restart checkout, it's not broken | Dry run: restart checkout
restart it, shop is stuck | Dry run: restart shop
assign INC-3 to me, kim has her hands full | Assigning INC-003
is mem climbing on checkout? worried it's OOM again | Metrics (memory) of checkout
I have the VP asking me in another channel, what is the cause | Cause of INC-004
handing over in five minutes. what's still open | What is broken now
show me checkout errors, my laptop is being weird | Errors of checkout
"""
SEVERAL_QUESTIONS = """
how long has INC-3 been open and what sev is it | Since when for INC-003; Status of INC-003
who owns shop and what version is it on | Owner of shop; Version of shop
who owns shop? is it on kubernetes? |
any incidents yesterday and who handled them |
who owns shop? restart it |
"""
EITHER_OR = """
did anybody ship to checkout in the last hour or so | Deploys of checkout, since 22 May 08:00 UTC
has traffic to shop dropped or spiked | Metrics (traffic) of shop
is shop down or just slow | Cause of shop
did shop get deployed or not | Deploys of shop
did shop errors start before or after the deploy | Kinds of log line of shop, before or after the last deploy
shop is throwing 502s on /cart/pay, is that shop's fault or something downstream | Cause of shop
"""
NOTES_AND_DRAFTS = """
note for the timeline: it began after 2.4.0 | A note
add to INC-4 that support has been told | A note on INC-004
put this on the INC-4 timeline: refunds are paused | A note on INC-004
add to the cart, is it broken? |
draft a customer update, keep it short and no internal names | A status update on INC-004
write up something I can send to leadership about the checkout outage | A status update on checkout
"""
OTHER_VERBS = """
get checkout back on 2.3.1 now | Propose: roll back checkout, version 2.3.1
roll checkout back to the previous version | Propose: roll back checkout
revert the checkout deploy | Propose: roll back checkout
should we put checkout back on 2.3.1 | Dry run: roll back checkout, version 2.3.1
bump checkout to 4 instances | Propose: scale checkout, replicas 4
what does checkout call out to | Dependencies of checkout
if orders-db went down what else would it take with it | Dependencies of orders-db
what version was checkout on before this one | Version of checkout
how long did yesterdays payments outage last | Since when for payments, 21 May
"""
WORDS_OF_THE_RECORDS = """
who touched the search indexing config | Configuration changes of search, “indexing”
who changed the pool on payments | Changes of payments, “pool”
who changed the firewall on payments |
any errors on /cart/pay in shop | Errors of shop, “/cart/pay”
"""
THE_LIVE_INCIDENT = """
when did the first KeyError show up | Kinds of log line of INC-004, “keyerror”
would a restart even help here? | Dry run: restart INC-004
restart it | Propose: restart
"""


def cases(*tables):
    return [tuple(map(str.strip, line.split("|"))) for table in tables for line in table.strip().split("\n")]


def reading(text, context):
    for each in text.split(" >> "):
        context = replace(context, last=understand(each, KNOWN, context))
    return context.last.reading if context.last.intent else ""


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        PEOPLE_AND_TEAMS,
        TITLES_AND_ALERTS,
        PHRASAL_VERBS,
        SHORTHAND,
        CHATTER,
        FOLLOW_UPS,
        WRITES,
        NEAR_ANOTHER_QUESTION,
        ADDED_KINDS,
        A_STATEMENT_THAT_NARROWS,
        STATES_OF_A_WRITE,
        REASONS,
        SEVERAL_QUESTIONS,
        EITHER_OR,
        NOTES_AND_DRAFTS,
        OTHER_VERBS,
        WORDS_OF_THE_RECORDS,
        THE_LIVE_INCIDENT,
    ),
)
def test_wording(text, expected):
    assert reading(text, Context()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    cases("""
    who's on this | Who has INC-004
    who did that? | The last change to INC-004
    do you think it's the deploy | Second look at INC-004
    is the db the problem | Second look at INC-004, “orders-db”
    what did we do last time | What fixed INC-004
    who approved the restart | Proposals for INC-004
    how old is this | Since when for INC-004
    is rolling back an option | Dry run: roll back INC-004
    """),
)
def test_wording_on_an_incidents_page(text, expected):
    assert reading(text, ON_A_PAGE) == expected


def test_the_reading_shows_what_was_set_aside():
    request = understand("Who is on call for shop? My laptop is flat.", KNOWN, Context())
    assert request.shown == "On call for shop (set aside: “My laptop is flat”)"


@pytest.mark.parametrize(
    "text",
    ["don't bounce checkout yet, I want to grab a heap dump", "no point scaling checkout, cpu is idle"],
)
def test_a_prohibition_may_give_its_reason(text):
    assert understand(text, KNOWN, Context()).intent == "refrain"


def test_no_incident_is_the_live_one_while_two_are_serious():
    known = replace(KNOWN, unresolved={"INC-003": "SEV2 Stale", "INC-004": "SEV1 Orders fail"})
    assert understand("any errors?", known, Context()).reading == "Errors"
