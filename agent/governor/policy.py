"""Steps 3 and 4: may this person make this call here, and does it need a signature?"""

from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Literal

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Count, Q
from pydantic import ValidationError

from accounts.models import Role, User
from agent.governor.request import Blocked, Caller
from agent.models import ToolCall
from agent.tools import definitions, registry
from agent.tools.manifest import RateLimit
from agent.tools.tool import BUILT_IN, Tool
from core.text import explain
from incidents import queries
from integrations.config import Config
from integrations.files.text import FileError


class Rule(Config):
    """Matches a call when every list that it gives does."""

    effect: Literal["allow", "deny", "needs_approval"]
    tools: list[str] = []  # names, with * as a wildcard
    users: list[str] = []
    roles: list[Role] = []
    teams: list[str] = []
    services: list[str] = []  # named in the arguments, or by one of their incidents
    reason: str = ""

    def covers(self, user: User, tool: Tool) -> bool:
        """Whether it matches, arguments aside."""
        return (
            (not self.tools or any(fnmatchcase(tool.name, pattern) for pattern in self.tools))
            and (not self.users or user.username.lower() in map(str.lower, self.users))
            and (not self.roles or bool(set(self.roles) & set(user.roles)))
            and _in_any(user, self.teams)
        )


class Policy(Config):
    rules: list[Rule] = []  # the first that matches decides
    rate_limit: RateLimit = RateLimit()  # over all tools together


@cache
def _read(path: str) -> Policy:
    try:
        if stated := definitions.read_mapping(Path(path).expanduser()):
            return Policy.model_validate(stated)
        # More likely a failed deployment than a wish to drop every `deny`.
        problem = f"{path}: it is empty. For no rules, write `rules: []`."
    except ValidationError as error:
        problem = f"{path}: {explain(error)}"
    except FileError as error:
        problem = str(error)
    raise ImproperlyConfigured(f"AGENT_POLICY_FILE, {problem}")


def current() -> Policy:
    return _read(settings.AGENT_POLICY_FILE) if settings.AGENT_POLICY_FILE else Policy()


def check_names() -> None:
    """At start-up: a misspelt name would make a `deny` rule deny nothing."""
    for pattern in (pattern for rule in current().rules for pattern in rule.tools):
        if not any(fnmatchcase(name, pattern) for name in registry.tools):
            raise ImproperlyConfigured(
                f"AGENT_POLICY_FILE, {settings.AGENT_POLICY_FILE}: no tool is {pattern}."
            )


def _in_any(user: User, teams: list[str]) -> bool:
    return not teams or bool({team.name.lower() for team in user.teams.all()} & set(map(str.lower, teams)))


def check_person(user: User, tool: Tool) -> None:
    if not set(tool.manifest.roles) & set(user.roles):
        raise Blocked("policy_denied", f"{tool.name} takes the {' or '.join(tool.manifest.roles)} role.")
    if not _in_any(user, tool.manifest.teams):
        raise Blocked("policy_denied", f"{tool.name} is for members of {' or '.join(tool.manifest.teams)}.")


def always_denies(user: User, viewer: User, tool: Tool) -> bool:
    """Whether `decide` would refuse whatever the arguments."""
    try:
        check_person(viewer, tool)
    except Blocked:
        return True
    for rule in (rule for rule in current().rules if rule.covers(user, tool)):
        if rule.effect != "deny" or not rule.services:
            return rule.effect == "deny"
    return False


def _matches(rule: Rule, user: User, tool: Tool, arguments: dict[str, Any]) -> bool:
    if not rule.covers(user, tool):
        return False
    named = [arguments, list(tool.manifest.services)]
    return not rule.services or bool(queries.named_among(set(map(str.lower, rule.services)), named))


def decide(user: User, viewer: User, tool: Tool, arguments: dict[str, Any]) -> bool:
    """Refuses, or says whether a signature is needed. No rule can spare a write its signature."""
    check_person(user, tool)
    if viewer.is_system and viewer != user:  # a shared conversation, which a whole team reads
        try:
            check_person(viewer, tool)
        except Blocked as blocked:
            raise Blocked(
                blocked.code, f"{blocked.reason} Others read this conversation: use a private one."
            ) from None
    # The built-in tools scope their own queries, and so answer "not yours" exactly as "does not exist".
    named = [arguments, list(tool.manifest.services)]
    if tool.source != BUILT_IN and queries.named_among(queries.hidden_from(viewer), named):
        raise Blocked("policy_denied", f"You may not call {tool.name} with these arguments.")
    return check_rules(user, tool, arguments) or tool.is_write


def check_rules(user: User, tool: Tool, arguments: dict[str, Any]) -> bool:
    """Refuses a retired name and what the operator's file denies, or says whether it asks for a signature."""
    # Under such a name, a team's tool would escape the service's freeze and approval rules.
    if tool.source != BUILT_IN and queries.ended_among(arguments):
        raise Blocked("policy_denied", f"You may not call {tool.name} with these arguments.")
    for number, rule in enumerate(current().rules, 1):
        if _matches(rule, user, tool, arguments):
            if rule.effect == "deny":
                raise Blocked(
                    "policy_denied", f"Rule {number} in AGENT_POLICY_FILE denies this. {rule.reason}".strip()
                )
            return rule.effect == "needs_approval"
    return False


def check_trifecta(caller: Caller, tool: Tool, *, signed: bool) -> None:
    """Untrusted text, private data and a tool that sends data outside must not meet in one conversation."""
    # With a signature, a person has read the exact arguments.
    if tool.manifest.egress != "external" or signed:
        return
    if caller.turn:
        earlier = ToolCall.objects.filter(turn__conversation=caller.turn.conversation_id)
    elif caller.parent:
        earlier = ToolCall.objects.filter(parent__in=caller.ancestors)
    else:
        return
    # A failure counts as much as a result: its message may quote what was read.
    seen = earlier.exclude(status=ToolCall.Status.RUNNING).aggregate(
        untrusted_calls=Count("pk", filter=Q(untrusted=True)),
        private_calls=Count("pk", filter=Q(private=True)),
    )
    if seen["untrusted_calls"] and seen["private_calls"]:
        raise Blocked(
            "trifecta",
            f"This conversation has seen both untrusted text and private data, and {tool.name} can send data "
            "outside. Start a new conversation to use it.",
        )
