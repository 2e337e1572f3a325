"""Every route, as every role and as nobody. A new route fails here until WHO_MAY says who may use it."""

import re
from http.cookies import SimpleCookie
from unittest.mock import Mock

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from accounts import tokens
from accounts.models import Role, User
from agent.models import Conversation
from approvals.freezes import freezing
from approvals.models import Proposal
from audit.models import Entry
from core.web import live
from tests.support import factories
from tests.support.target import RATIONALE, Target, propose_restart

ENGINEER, APPROVER, AUDITOR, ADMIN, SENDER = ({role} for role in Role.values)
READERS = ENGINEER | APPROVER | AUDITOR | ADMIN
SIGNED_IN = READERS | SENDER
ANYONE = SIGNED_IN | {"nobody", "disabled"}  # the disabled one has every role, a session and a token
NO_ONE = set()

INCIDENT = {"title": "Slow checkout", "severity": "SEV3"}
DECISION = {"rationale": RATIONALE, "digest": "{digest}"}
FREEZE = {"service": "inventory", "reason": "Year-end close."}
RESTART = {"action": "restart_service", "arguments": {"name": "inventory"}, "reason": "It is down."}
TEXT = {"text": "What is broken?"}

# Methods and an example path, who may, and the body to send. Names in braces are filled in by `Scene`.
# The engineer asked for the proposal, the approver set the freeze, and each has a conversation and a token.
WHO_MAY = [
    ("GET /", READERS),
    ("GET POST /setup/", ADMIN, {"do": "dismiss"}),
    ("GET /healthz", ANYONE),
    ("GET /readyz", ANYONE),
    ("GET /metrics", ADMIN),
    ("GET /stale/", SIGNED_IN),
    ("GET {stream}", SIGNED_IN),
    ("GET /docs/api/", SIGNED_IN),
    ("GET /docs/api/openapi.json", SIGNED_IN),
    ("GET /api/v1/openapi.json", SIGNED_IN),
    # Accounts
    ("GET POST /login/", ANYONE, {"username": "admin", "password": factories.PASSWORD}),
    ("GET /login/sso/", NO_ONE),  # these three are off without a provider, and tests/accounts has one
    ("GET /login/sso/callback/", NO_ONE),
    ("GET POST /login/sso/first/", NO_ONE),
    ("POST /logout/", SIGNED_IN),
    (
        "GET POST /password/",
        SIGNED_IN,
        {
            "old_password": factories.PASSWORD,
            **dict.fromkeys(["new_password1", "new_password2"], "a new password"),
        },
    ),
    ("GET POST /account/", SIGNED_IN, {"label": "script", "owner": "{name}"}),
    ("POST /account/tokens/{token}/revoke/", SIGNED_IN),
    ("POST /account/tokens/{senders_token}/revoke/", SENDER | ADMIN),
    # Django's admin
    ("GET POST /admin/login/", ANYONE, {"username": "admin", "password": factories.PASSWORD}),
    ("POST /admin/logout/", SIGNED_IN),
    ("GET /admin/password_change/", SIGNED_IN),
    ("GET /admin/password_change/done/", ADMIN),
    ("GET /admin/", ADMIN),
    ("GET /admin/jsi18n/", ADMIN),
    ("GET /admin/accounts/", ADMIN),
    ("GET /admin/accounts", ADMIN),
    ("GET /admin/autocomplete/", NO_ONE),
    ("GET /admin/r/0/0/", NO_ONE),
    ("GET /admin/accounts/team/", ADMIN),
    ("GET POST /admin/accounts/team/add/", ADMIN, {"name": "storage"}),
    ("GET /admin/accounts/team/{team}/", ADMIN),
    ("GET /admin/accounts/team/{team}/change/", ADMIN),
    ("POST /admin/accounts/team/{team}/change/", NO_ONE),
    ("GET /admin/accounts/team/{team}/history/", ADMIN),
    ("GET POST /admin/accounts/team/{team}/delete/", NO_ONE, {"post": "yes"}),
    ("GET /admin/accounts/user/", ADMIN),
    ("GET POST /admin/accounts/user/add/", ADMIN, {"username": "kim", "usable_password": "false"}),
    ("GET /admin/accounts/user/{person}/", ADMIN),
    ("GET POST /admin/accounts/user/{person}/change/", ADMIN, {"is_admin": "on"}),
    (
        "GET POST /admin/accounts/user/{person}/password/",
        ADMIN,
        dict.fromkeys(["password1", "password2"], "a new password"),
    ),
    ("GET /admin/accounts/user/{person}/history/", ADMIN),
    ("GET POST /admin/accounts/user/{person}/delete/", NO_ONE, {"post": "yes"}),
    # Services, incidents and runbooks
    ("GET /services/", READERS),
    ("GET /services/inventory/", READERS),
    ("GET /incidents/", READERS),
    ("GET /incidents/INC-001/", READERS),
    ("GET /incidents/INC-001/metrics/", ENGINEER),
    ("GET /incidents/INC-001/postmortem/", READERS),
    ("GET POST /incidents/new/", ENGINEER, INCIDENT),
    ("GET POST /incidents/INC-001/edit/", ENGINEER, {**INCIDENT, "status": "open"}),
    ("GET POST /incidents/INC-001/notes/", ENGINEER, TEXT),
    ("POST /incidents/INC-001/acknowledge/", ENGINEER),
    ("GET POST /incidents/INC-001/assign/", ENGINEER, {"to": "engineer"}),
    ("GET POST /incidents/INC-001/merge/", ENGINEER, {"into": "INC-002"}),
    ("POST /incidents/INC-003/unmerge/", ENGINEER),
    ("GET POST /incidents/INC-002/resolve/", ENGINEER, DECISION),
    ("GET POST /incidents/INC-001/updates/", ENGINEER, TEXT),
    ("GET POST /incidents/INC-001/followups/", ENGINEER, TEXT),
    ("GET /incidents/INC-001/postmortem/read/", READERS),
    ("GET POST /incidents/INC-001/postmortem/edit/", ENGINEER, TEXT),
    ("GET /followups/", READERS),
    ("POST /followups/{follow_up}/", ENGINEER, {"do": "done"}),
    ("GET /handover/", READERS),
    ("POST /handover/mine/", ENGINEER, {"to": "colleague"}),
    ("GET /runbooks/", READERS),
    ("GET /runbooks/service-down/", READERS),
    ("GET /api/v1/services/", READERS),
    ("GET /api/v1/services", READERS),
    ("GET /api/v1/services/inventory/", READERS),
    ("GET /api/v1/incidents/", READERS),
    ("POST /api/v1/incidents/", ENGINEER, INCIDENT),
    ("GET /api/v1/incidents/INC-001/", READERS),
    ("PATCH /api/v1/incidents/INC-001/", ENGINEER, INCIDENT),
    ("POST /incidents/INC-001/look/", ENGINEER),
    ("GET POST /incidents/INC-001/cause/", ENGINEER, TEXT),
    ("GET /api/v1/incidents/INC-001/finding/", READERS),
    ("POST /api/v1/incidents/INC-001/finding/", ENGINEER, TEXT),
    ("GET /api/v1/incidents/INC-001/notes/", READERS),
    ("POST /api/v1/incidents/INC-001/notes/", ENGINEER, TEXT),
    ("GET /api/v1/incidents/INC-001/alerts/", READERS),
    ("GET /api/v1/incidents/INC-001/timeline/", READERS),
    ("GET /api/v1/incidents/INC-001/postmortem/", READERS),
    ("PUT /api/v1/incidents/INC-001/postmortem/", ENGINEER, TEXT),
    ("POST /api/v1/incidents/INC-001/acknowledge/", ENGINEER),
    ("POST /api/v1/incidents/INC-001/assign/", ENGINEER, {"user": "engineer"}),
    ("POST /api/v1/incidents/INC-001/merge/", ENGINEER, {"into": "INC-002"}),
    ("POST /api/v1/incidents/INC-003/unmerge/", ENGINEER),
    ("POST /api/v1/incidents/INC-002/resolve/", ENGINEER, DECISION),
    ("GET /api/v1/incidents/INC-001/updates/", READERS),
    ("POST /api/v1/incidents/INC-001/updates/", ENGINEER, TEXT),
    ("GET /api/v1/incidents/INC-001/followups/", READERS),
    ("POST /api/v1/incidents/INC-001/followups/", ENGINEER, TEXT),
    ("GET /api/v1/followups/", READERS),
    ("PATCH /api/v1/followups/{follow_up}/", ENGINEER, {"done": True}),
    ("GET /api/v1/runbooks/", READERS),
    ("GET /api/v1/runbooks/service-down/", READERS),
    # Alerts and changes
    ("POST /api/v1/alerts/alertmanager/", SENDER),
    ("POST /api/v1/alerts/grafana/", SENDER),
    ("POST /api/v1/alerts/pagerduty/", SENDER),
    ("POST /api/v1/alerts/generic/", SENDER, INCIDENT),
    ("POST /watchdogs/forget/", ADMIN),
    ("GET /api/v1/changes/", READERS),
    ("POST /api/v1/changes/", SENDER | ENGINEER, {"service": "inventory", "summary": "Version 2"}),
    # Approvals
    ("GET /approvals/", READERS),
    ("GET /report/", READERS),
    ("GET /approvals/banners/", SIGNED_IN),
    ("GET POST /approvals/new/restart_service/", ENGINEER, {"name": "inventory", "reason": "It is down."}),
    ("GET /approvals/{proposal}/", READERS),
    ("POST /approvals/{proposal}/", APPROVER, {"do": "approve", **DECISION}),
    ("POST /approvals/{proposal}/", APPROVER, {"do": "reject", **DECISION}),
    ("POST /approvals/{proposal}/", APPROVER, {"do": "succeeded", **DECISION}),
    ("POST /approvals/{proposal}/", ENGINEER | APPROVER, {"do": "break-glass", **DECISION}),
    ("POST /approvals/{proposal}/", APPROVER | ADMIN, {"do": "review", **DECISION}),
    ("POST /approvals/{proposal}/", ENGINEER, {"do": "withdraw"}),
    ("POST /approvals/{proposal}/", ENGINEER, {"do": "confirm"}),
    ("POST /approvals/{expired}/", ENGINEER, {"do": "afresh"}),
    ("GET /approvals/freezes/", READERS),
    ("POST /approvals/freezes/", APPROVER | ADMIN, FREEZE),
    ("POST /approvals/freezes/{freeze}/lift/", APPROVER | ADMIN),
    ("GET /api/v1/proposals/", READERS),
    ("POST /api/v1/proposals/", ENGINEER, RESTART),
    ("GET /api/v1/proposals/{proposal}/", READERS),
    ("POST /api/v1/proposals/{proposal}/approve/", APPROVER, DECISION),
    ("POST /api/v1/proposals/{proposal}/reject/", APPROVER, DECISION),
    ("POST /api/v1/proposals/{proposal}/stop/", ENGINEER | APPROVER | ADMIN),
    ("POST /api/v1/proposals/{proposal}/settle/", APPROVER, {"outcome": "failed", **DECISION}),
    ("POST /api/v1/proposals/{proposal}/break-glass/", ENGINEER | APPROVER, DECISION),
    ("POST /api/v1/proposals/{proposal}/review/", APPROVER | ADMIN, DECISION),
    ("POST /api/v1/proposals/{proposal}/withdraw/", ENGINEER),
    ("POST /api/v1/proposals/{proposal}/confirm/", ENGINEER),
    ("POST /api/v1/proposals/{expired}/afresh/", ENGINEER),
    ("GET /api/v1/freezes/", READERS),
    ("POST /api/v1/freezes/", APPROVER | ADMIN, FREEZE),
    ("POST /api/v1/freezes/{freeze}/lift/", APPROVER | ADMIN),
    # The agent
    ("GET POST /chat/", ENGINEER, TEXT),
    ("POST /chat/completions/", ENGINEER, TEXT),
    ("GET /chat/{conversation}/", ENGINEER),
    ("GET /chat/{conversation}/from/0/", ENGINEER),
    ("POST /chat/{conversation}/send/", ENGINEER, TEXT),
    ("POST /chat/{conversation}/stop/", ENGINEER),
    ("POST /chat/{conversation}/retry/", ENGINEER),
    ("GET POST /api/v1/conversations/", ENGINEER),
    ("GET /api/v1/conversations/{conversation}/", ENGINEER),
    ("POST /api/v1/conversations/{conversation}/messages/", ENGINEER, TEXT),
    ("POST /api/v1/conversations/{conversation}/stop/", ENGINEER),
    ("POST /api/v1/conversations/{conversation}/retry/", ENGINEER),
    ("POST /api/v1/tools/list_incidents/", ENGINEER),
    ("POST /api/v1/mcp/", READERS, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    ("POST /api/v1/a2a/", ENGINEER, {"jsonrpc": "2.0", "id": 1, "method": "ListTasks"}),
    ("GET /.well-known/agent-card.json", ANYONE),
    ("GET /tools/", ADMIN),
    ("POST /tools/list_incidents/on/", ADMIN),
    ("POST /tools/list_incidents/off/", ADMIN),
    # The audit log
    ("GET /audit/", AUDITOR | ADMIN),
    ("GET /audit/1/", AUDITOR | ADMIN),
    ("GET /audit/export/csv/", AUDITOR | ADMIN),
    ("GET /audit/actions/{proposal}/", AUDITOR | ADMIN),
    ("GET /audit/actions/{proposal}/receipt/", AUDITOR | ADMIN),
    ("GET /api/v1/audit/", AUDITOR | ADMIN),
    ("GET /api/v1/audit/export/csv/", AUDITOR | ADMIN),
    ("GET /api/v1/audit/receipts/{proposal}/", AUDITOR | ADMIN),
]
TAKES_A_TOKEN = ("/api/", "/metrics")
# All that being turned away may add to the audit log.
TRACES = ("access.", "token.refused", "tool.refused")


def requests():
    for line, who, *body in WHO_MAY:
        *methods, path = line.split()
        yield from ((method, path, who, body[0] if body else {}) for method in methods)


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


class Scene:
    """One of everything, and a visitor for each role. Each request is undone afterwards."""

    def __init__(self, folder):
        self.client = Client(raise_request_exception=False)
        people = {role: factories.user(role, role) for role in Role.values}
        people["disabled"] = factories.user("disabled", *Role.values)
        service = Target(folder, approval={"break_glass": True}).create().service
        follow_up = factories.incident(service).follow_ups.create(
            author=people["engineer"], text="Add an alert."
        )
        factories.incident(merged_into=factories.incident())
        factories.user("colleague", "engineer")
        factories.runbook()
        expired = propose_restart(people["engineer"])
        Proposal.objects.update(status="expired", expires_at=F("created_at"))
        proposal = propose_restart(people["engineer"])
        factories.service("billing")
        freeze = freezing.freeze(user=people["approver"], service="billing", reason="Year-end close.")
        self.visitors = {
            name: {
                "name": name,
                "bearer": f"Bearer {tokens.issue(person, actor='test')}",
                "session": factories.browser(person).session.session_key,
                "token": person.tokens.get().pk,
                "conversation": Conversation.objects.create(owner=person).pk,
            }
            for name, person in people.items()
        }
        self.visitors["nobody"] = {**self.visitors["engineer"], "bearer": "", "session": ""}
        User.objects.filter(username="disabled").update(is_active=False)
        self.names = {
            "stream": live.stream_url("proposals"),
            "person": people["engineer"].pk,
            "team": factories.team("payments").pk,
            "senders_token": self.visitors["sender"]["token"],
            "proposal": proposal.pk,
            "digest": proposal.digest,
            "expired": expired.pk,
            "freeze": freeze.pk,
            "follow_up": follow_up.pk,
        }

    def fill(self, value, visitor="nobody"):
        return value.format(**self.names, **self.visitors[visitor]) if isinstance(value, str) else value

    def visit(self, visitor, method, path, body, *, wrong_door=False):
        """The response, and the audit events that it added. A token goes to the API, and a cookie to a page."""
        path, mine = self.fill(path, visitor), self.visitors[visitor]
        options = {"content_type": "application/json"} if path.startswith("/api/") else {}
        if method != "GET":
            options["data"] = {name: self.fill(value, visitor) for name, value in body.items()}
        by_token = path.startswith(TAKES_A_TOKEN) != wrong_door
        self.client.cookies = SimpleCookie(
            {} if by_token else {settings.SESSION_COOKIE_NAME: mine["session"]}
        )
        headers = {"Authorization": mine["bearer"]} if by_token else {}
        with transaction.atomic():
            before = Entry.objects.count()
            response = getattr(self.client, method.lower())(path, headers=headers, **options)
            events = factories.events()[before:]
            transaction.set_rollback(True)
        return response, events


@pytest.fixture
def scene(db, tmp_path, monkeypatch):
    made = Scene(tmp_path)
    # Nothing commits here: a read must not wait for that, and a stream must not close the connection under it.
    monkeypatch.setattr(transaction, "on_commit", lambda hook, *args, **options: hook())
    monkeypatch.setattr(live, "connection", Mock(wraps=connection, close=Mock()))
    return made


def turned_away(response):
    if response.status_code == 200 and response.wsgi_request.method == "POST":
        return 'class="notice bad" role="alert">' in response.text  # a form, shown again with its refusal
    to_sign_in = re.match(r"(/admin)?/login/\?next=", response.get("Location", ""))
    return response.status_code in (401, 403, 404) or bool(to_sign_in)


def test_the_table_knows_every_route_and_method(scene):
    listed = {
        (resolve(scene.fill(path)).route.removeprefix("^"), method): path for method, path, *_ in requests()
    }
    examples = {route: path for (route, _), path in listed.items()}
    unknown = [f"/{route}" for route in dict.fromkeys(routes()) if route not in examples]
    for route, path in examples.items():
        if route.startswith(("admin/", "api/(?P<rest>")):  # these views take any method
            continue
        for method in (
            ["GET", "POST", "PUT", "PATCH", "DELETE"] if route.startswith("api/") else ["GET", "POST"]
        ):
            if (route, method) not in listed and scene.visit("admin", method, path, {})[0].status_code != 405:
                unknown.append(f"{method} /{route}")
    assert not unknown, (
        "Decide who may use these, and give each a line in WHO_MAY in tests/test_routes.py, such as "
        '("GET POST /incidents/INC-001/edit/", ENGINEER, BODY):\n  ' + "\n  ".join(unknown)
    )


@pytest.mark.system
@pytest.mark.no_cover
def test_each_route_lets_in_those_who_may_and_no_one_else(scene):
    wrong = []
    for method, path, who, body in requests():
        for visitor in sorted(ANYONE):
            response, events = scene.visit(visitor, method, path, body)
            said = f"{method} {path} {body.get('do', '')} gave {visitor} {response.status_code}"
            if response.status_code == 405 or (response.status_code >= 500 and path != "/readyz"):
                wrong.append(said)
            elif turned_away(response) == (visitor in who):
                wrong.append(f"{said}, who {'may' if visitor in who else 'may not'}")
            elif visitor not in who and (changes := [one for one in events if not one.startswith(TRACES)]):
                wrong.append(f"{said}, and yet recorded {changes}")
    assert not wrong, "\n".join(["Against WHO_MAY in tests/test_routes.py:", *wrong])


def test_a_token_opens_no_page_and_a_cookie_no_api(scene):
    opened = [
        f"{method} {path}"
        for method, path, who, body in requests()
        if who not in (ANYONE, NO_ONE)
        and not turned_away(scene.visit(min(who), method, path, body, wrong_door=True)[0])
    ]
    assert opened == []
