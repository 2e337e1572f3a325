"""Every list, with each of its filters and a deep page, and the people who ask for them."""

from urllib.parse import quote

from django.test import Client

from accounts import tokens
from accounts.models import User
from benchmarks import history
from benchmarks.history import BUSY, QUIET, SECRET

# The engineer's team has the busy service, and the newcomer's the quiet one. Neither sees the secret one.
READERS = {"admin": 1, "engineer": 2, "newcomer": history.PEOPLE}
DAY_TWO, MID_YEAR, LAST_MONTH = "2024-01-02", "2024-07-01", "2024-12-01"
DEEP = 55  # a page that starts here is among the oldest rows, and full
SERVICES = [f"service=service{number}" for number in (QUIET, BUSY, SECRET)] + ["service=none"]
TIMES = [
    *(f"since={day}" for day in (DAY_TWO, LAST_MONTH, "2030-01-01")),
    *(f"until={day}" for day in (DAY_TWO, LAST_MONTH, "2020-01-01")),
    *(f"since={day}&until={MID_YEAR}" for day in (DAY_TWO, MID_YEAR)),
    f"since=2024-01-01&after={DEEP}",
    f"until={LAST_MONTH}&after={DEEP}",
]
USUAL = ["", f"after={DEEP}"]

INCIDENTS = [
    *(*USUAL, *SERVICES, "status=open", "status=investigating", "status=resolved"),
    *("severity=SEV1", "severity=SEV3", f"status=resolved&after={history.RARE + DEEP}"),
    *("status=open&severity=SEV3", "status=resolved&severity=SEV1", f"status=open&service=service{BUSY}"),
    *(f"status=resolved&service=service{QUIET}", f"severity=SEV1&service=service{BUSY}"),
]
PROPOSALS = [
    *(*USUAL, *SERVICES, "status=pending", "status=rejected", "status=succeeded"),
    *("break_glass=used", "break_glass=unreviewed"),
    *(f"status=pending&service=service{BUSY}", f"status=succeeded&service=service{QUIET}"),
]
CONVERSATIONS = ["", f"after={quote(history.moment(DEEP, 0).isoformat())}"]
ENTRIES = [
    *(*USUAL, *SERVICES, *TIMES, "actor=founder", "actor=person1", "incident=1", "proposal=7"),
    *("event=freeze", "event=action", "event=freeze,action,proposal", f"target=service{QUIET}", "q=pool"),
    *(f"event=action&service=service{QUIET}", f"event=freeze&service=service{BUSY}"),
    *("actor=person1&event=freeze", "actor=founder&event=action", f"event=incident&until={DAY_TWO}"),
    *("actor=founder&event=incident.opened", f"actor=founder&service=service{BUSY}"),
    *(
        f"actor=person1&service=service{QUIET}",
        "incident=9&event=incident.opened",
        "proposal=9&actor=person1",
    ),
    f"q=nowhere&service=service{QUIET}",
]
LISTS = {
    "/": [""],
    "/services/": ["", "after=service50"],
    "/api/v1/services/": ["", "after=service50", "status=unknown", f"owner=team{BUSY}"],
    f"/services/service{QUIET}/": [""],
    f"/services/service{BUSY}/": [""],
    "/incidents/": INCIDENTS,
    "/api/v1/incidents/": INCIDENTS,
    "/api/v1/incidents/INC-001/alerts/": [*USUAL, "status=firing", "status=resolved", "status=moved"],
    "/api/v1/incidents/INC-001/notes/": USUAL,
    "/approvals/": PROPOSALS,
    "/api/v1/proposals/": PROPOSALS,
    "/api/v1/changes/": [*USUAL, *SERVICES, *TIMES, "kind=rollback", "kind=deploy", "kind=none"],
    "/chat/": CONVERSATIONS,
    "/api/v1/conversations/": [*CONVERSATIONS, "incident=INC-001"],
    "/audit/": ENTRIES,
    "/api/v1/audit/": ENTRIES,
}


def about(path: str) -> list[tuple[str, str]]:
    """Each reader and URL."""
    readers = ["admin"] if "/audit/" in path else READERS
    return [(reader, f"{path}?{query}".removesuffix("?")) for reader in readers for query in LISTS[path]]


def client(reader: str) -> Client:
    """It has a session for pages, and a token for the API."""
    person = User.objects.get(pk=READERS[reader])
    made = Client(
        headers={"Host": "localhost", "Authorization": f"Bearer {tokens.issue(person, actor='bench')}"}
    )
    made.force_login(person)
    return made
