"""Reads what an engineer wants, and about what."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from agent.investigator import orders, subjects
from agent.investigator.subjects import INCIDENT, QUOTED, SERVICE, Message
from agent.investigator.words import ORDINARY
from incidents.models import incident_id

_RESTARTING = r"\b(restart|reboot|bounc|recycl)\w*"
_RESOLVING = r"\b(resolv(e|ing)|clos(e|ing))\b|\bmark\b.*\b(resolved|closed|fixed|done)\b"
_NEGATIVE = r"\b(do not|never|no need to|must not|(?:you|we) should not|leave (?=\w+ alone)|let us not|rather not|hold off(?: on)?|stop|avoid|no)\b"
_UNWELL = r"(broken|down|wrong|failing|unhealthy|degraded|on fire|burning|firing|alerting|red|affected)"
_HOW_TO = (
    r"\bhow (do|can|should|would|to)\b.*\b(fix|mitigate|resolve|recover|repair|remediate|solve|handle|deal|get|stop)"
    r"|\bwhat (should|do|can|shall) (i|we) (do|try)\b|\bwhat (now|next|to do)\b|\bnow what\b|\bnext steps?\b"
    r"|\bwhat is the (fix|remedy|cure|solution)\b|\bwhat do you (recommend|suggest)\b"
)
_INVESTIGATE = (
    r"\b(investigate|(run|start|do) an? (investigation|diagnosis)|diagnose|troubleshoot|triage|debug|analy[sz]e"
    r"|(look|dig|looking) (into|deeper|again)|look at (the )?(INCIDENT|SERVICE|it|this|that)(?! (logs?|metrics|runbook))"
    r"|(figure|find|work) out|get to the bottom|fix|mitigate|remediate|sort out|help( me)? with)\b"
)
# The first that matches wins. "lines" and "why" are logs and explain again, at another rank.
INTENTS = {
    "runbook": r"\b(runbooks?|playbooks?|procedures?|sop|(?<!next )steps|instructions for)\b(?! (says|said))",
    "explain": _HOW_TO,
    "investigate": _INVESTIGATE,
    "lines": r"\blogs? (since|around|after|before|mentions?|says?|shows?)\b|^(search|grep|tail|show|find)\b.*\blogs?\b",
    "impact": rf"{_RESTARTING}|\b(blast radius|depend(s|ents?|ing)? (on|of) (SERVICE|it|that|this))"
    r"|\b(what|who) (uses|calls|needs|relies on)\b|\b(goes|went|takes?|took) (SERVICE |it )?down\b",
    "resolvable": _RESOLVING,
    "oncall": r"\b(oncall|on duty|on shift|rota|rotation|pager)\b|\bwho\b.*\b(page|call|wake|contact|escalate|covering)",
    "notes": r"\bnotes?\b|\bnoted\b|\b(write|written|wrote|comments?) (on|about)\b|\bwhat (do|did|have) we (know|learn|tr[yi]|f[io]u?nd)|\b(recall|catch me up)\b",
    "why": r"\b(why|how come|root.?cause|rca|caus(e|ed|es|ing)|culprit|to blame|what broke|what happened)\b"
    r"|\b(wrong|the matter|going on|happening|up) with\b|\bwent wrong\b"
    rf"|^(the )?SERVICE( service)? (is|seems|looks|keeps) (\w+ )?({_UNWELL}|slow|crashing|stuck|dead|erroring)\W*$",
    "changes": r"\b(change[sd]?|changelog|deploy\w*|releases?|released|roll ?outs?|rolled out|ship(ped)?|pushed|went (out|live))\b",
    "logs": r"\b(logs?|lines|output|logged|logging|errors?|warnings|exceptions?|stack ?traces?|tracebacks?|tail|grep)\b",
    "metrics": r"\b(metrics?|graphs?|charts?|latency|cpu|memory|throughput)\b",
    "history": r"\b(past|previous|earlier|resolved|closed|old|recent|all) (\w+ )?incidents\b|\bincident history\b"
    r"|\bhappened before\b",
    "services": r"\b(list|show|which|what)( me)?( all| the| our)* services( (are there|do we have|exist))?\W*$",
    "overview": rf"\b(incidents|outages?|alerts|issues|problems|fires|overview|sitrep|situation|damage)\b|\b(what|any\w*|which"
    rf"|something|everything)\b.*\b({_UNWELL}|worry|open\W*$)|\b(going on|happening|what is up|needs? (my )?attention|did i miss|how are (things|we))\b"
    r"|\b(everything|all|we|things|prod\w*) (is |are )?(ok|okay|good|fine|well|healthy|up|green)\b",
    "status": r"\b(status|health\w*|state|show|describe|details?|about|how is|how are|check|info\w*|summar\w+|open"
    r"|view|display|get|pull up|update|depend\w*|owns?|owner|severity|doing)\b"
    rf"|\b(is|are|has|did|SERVICE)\b.*\b(up|better|ok|okay|alive|running|working|fine|back|good|resolved|fixed|over|recovered|{_UNWELL})\b"
    r"|\b(what|when) (is|was|did) (INCIDENT|SERVICE)",
    "help": r"^help\b|\bwhat (else )?(can|do) you do\b|\b(who|what) are you\b|\bcommands\b|\bhow do(es)? (you|this) work"
    r"|^(hi|hello|hey|good (morning|evening|afternoon))( there)?\W*$",
    "thanks": r"^((ok|okay|great|cool|nice|good|perfect|thanks|thank you|thx|ty|cheers|got it|no|nope|never ?mind)\W*)+$",
}
_UNSUPPORTED = re.compile(
    r"^(?:please |(?:can|could|would) you (?:please )?)?(roll ?back|revert|scale|delete|drop|deploy|kill|stop|start"
    r"|shut ?down|drain|approve|sign|reject|page|silence|mute|acknowledge|reopen|create|run|execute|flush|fail ?over)\b"
)
_YES = re.compile(
    r"((yes|yeah|yep|y|sure|please|ok|okay),? )*(yes|yeah|yep|y|sure|do it|do that|go ahead|please do)( please| anyway)?[.!]*"
)
_NOTE = re.compile(
    r"(?is)\s*(?:(?:please|ok|(?:can|could|would) you),? )*"
    r"(?:(?:add|save|make|take|leave|write|record|put)(?: an?| this| the)? note|note(?: down)?|remember|record"
    r"|(?:jot|write) down)\b(?: (?:to|on|for|in|about) (?P<about>(?:the |this |that |incident )?[\w#.-]*\w(?: \d+)?))?"
    r"(?: *[:,]| [-–—]| that\b| saying(?: that)?\b| (?=[\"“'])|\s*$)\s*(?P<text>.*)"
)
_NAME_PLACE = re.compile(
    r"\b(?:(?:status|state|health|logs?|errors|metrics|changes|deploys|oncall|incidents|notes) (?:of|for|from|in|on|to)"
    r"|investigate|diagnose|fix|into|(?:wrong|on) with|how is|why is|^is|restart(?:ing)?|tail|depends on)"
    r" (?:the )?(?:service )?([a-z0-9](?:[\w.-]*\w)?)|\b([a-z][\w.-]*\w) (?:logs|status|service)\b"
)
_SINCE = re.compile(
    r"\b(?:last|past|since|within) (?:(\d{1,4}) ?|an? )?(s|m|h|d|w)(?:ec\w*|in\w*|(?:ou)?rs?|ays?|eeks?)?\b"
)
_LIMIT = re.compile(r"\b(\d{1,4}) (?:\w+ ){0,2}(?:lines|logs|errors|warnings|entries)\b")
_QUERY = re.compile(
    r"(?:\b(?:containing|matching|mentioning|mentions? of)|^(?:search|grep|check)\b.*\bfor|\blogs?\b.* with|^grep)"
    r" (?!the |SERVICE|INCIDENT)(.+?)(?: (?:in|from|on|since|over|during) .*)?[.?!]*$"
)
_TOPIC = re.compile(
    r"\b(?:for|about|on|covering|covers|matching) (?!(?:it|this|that|the (?:service|incident))\b)(.+?)[.?!]*$"
)


@dataclass(frozen=True)
class Context:
    """What the conversation has been about."""

    service: str = ""
    incident: str = ""
    incident_is_newer: bool = False
    offer: str = ""  # the request that the last answer invited
    hands_off: bool = False  # someone has said not to restart


@dataclass(frozen=True)
class Request:
    intent: str  # "" when it was not understood
    service: str = ""
    incident: str = ""
    text: str = ""  # of a note, or what to search runbooks for
    filters: dict[str, Any] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # further services or incidents that were named


def understand(text: str, services: list[str], context: Context) -> Request:
    if note := _NOTE.fullmatch(text):
        about = subjects.read(note["about"] or "", services)
        said = re.sub(r"(?s)^[\"“']([^\"“”]*)[\"”']$", r"\1", note["text"].strip())
        return _about(Request("note", text=said), about, context, _name_in(about.plain), prefers=INCIDENT)
    message = subjects.read(text, services)
    if context.offer and _YES.fullmatch(message.plain):
        return understand(context.offer, services, replace(context, offer=""))
    order = orders.order_in(message.plain) if len(text) <= subjects.MAX_READ else None
    if order and (request := _ordered(order, message, context)):
        return request
    message = subjects.mend(message, services)
    return _asked(message, _intent(message, context), context)


def _name_in(words: str) -> str:
    return next(
        (word for word in words.split() if word.islower() or word.isdigit() if word not in ORDINARY), ""
    )


def _ordered(order: orders.Order, message: Message, context: Context) -> Request | None:
    """None unless there is no doubt about its target."""
    name, wanted = order.name, SERVICE if order.action == "restart" else INCIDENT
    if name in ORDINARY and name not in ("it", "that", "this", "service", "incident", "one"):
        return None
    if len(message.services) > 1 or len(message.incidents) > 1 or name == QUOTED:
        return None
    if name == SERVICE or (name != INCIDENT and wanted == SERVICE and message.services):
        message = replace(message, incidents=[])
    elif name == INCIDENT:
        message = replace(message, services=[])
    if unknown := _name_in(name):
        message = replace(message, services=[], incidents=[])
    return _about(Request(order.action), message, context, unknown, prefers=wanted)


def _intent(message: Message, context: Context) -> str:
    plain = message.plain
    # What is ruled out is not what is asked for: "investigate, but don't restart anything".
    wanted = re.sub(rf"(?<!\bwhy )({_NEGATIVE}|\bwithout\b)[^,.;!?\n]*", "", plain)
    intent = next((name for name, pattern in INTENTS.items() if re.search(pattern, wanted)), "")
    if _UNSUPPORTED.match(plain) and not re.search(rf"{_RESTARTING}|{_INVESTIGATE}|\bdeploy history", plain):
        return "unsupported"
    if (
        not intent
        and wanted != plain
        and re.search(f"{_RESTARTING}|{_RESOLVING}|{_INVESTIGATE}|touch|alone", plain)
    ):
        return "refrain"
    if intent == "investigate":
        asks = "?" in plain and not re.search(r"\b(can|could|would|will) you\b", plain)
        asks = asks or bool(
            re.match(r"(should|shall|what|how|why|is|did|will(?! you)|would(?! you))\b", plain)
        )
        if asks or context.hands_off or orders.forbids_proposing(plain):
            return "explain"
    if not intent and re.fullmatch(r"(and |the |now )*(SERVICE|INCIDENT)( service)?( please)?\W*", plain):
        return "status"
    if not intent and _YES.fullmatch(plain):
        return "unprompted"
    return {"why": "explain", "lines": "logs"}.get(intent, intent)


def _asked(message: Message, intent: str, context: Context) -> Request:
    plain, named = message.plain, bool(message.services or message.incidents)
    request = Request(intent, filters=_filters(message, intent))
    if intent in ("", "help", "thanks", "unsupported", "unprompted", "services", "refrain"):
        return request
    places = (first or second for first, second in _NAME_PLACE.findall(plain))
    unknown = "" if named else next(filter(None, map(_name_in, places)), "")
    if unknown in str(request.filters.get("query", "")).lower().split():
        unknown = ""
    if intent == "runbook" and not named and (topic := _TOPIC.search(plain)):
        return replace(request, text=message.quotes[0] if QUOTED in topic[1] else topic[1])
    if (
        intent == "runbook"
        and not named
        and (slug := _name_in(re.sub(r"\b(open|get|read|find|say)\b", "", plain)))
    ):
        return replace(request, text=slug)
    refers = re.search(r"\b(it|its|(that|this|the|same) (service|incident|one))\b|\b(that|this)\W*$", plain)
    if intent in ("overview", "history", "oncall", "changes") and not (named or unknown or refers):
        return request
    if intent == "overview":
        request = replace(request, intent="status")
    prefers = {
        "notes": INCIDENT,
        "resolvable": INCIDENT,
        "impact": SERVICE,
        "logs": SERVICE,
        "runbook": SERVICE,
    }
    return _about(request, message, context, unknown, prefers.get(intent, ""))


def _about(request: Request, message: Message, context: Context, unknown: str, prefers: str) -> Request:
    """A name that is not known is passed on, so that the tool can say so. It must never become "it"."""
    if message.services or message.incidents:
        service, incident = (next(iter(each), "") for each in (message.services, message.incidents))
        others = [*message.services[1:], *message.incidents[1:]]
        return replace(request, service=service, incident=incident, others=others)
    if unknown.isdigit():
        return replace(request, incident=incident_id(int(unknown[:9])))
    if unknown:
        return replace(request, service=unknown)
    if found := re.search(r"\b(?:that|this|the|same) (service|incident)\b", message.plain):
        prefers = found[1].upper()
    prefers = prefers or (INCIDENT if context.incident_is_newer else SERVICE)
    if context.incident and (prefers == INCIDENT or not context.service):
        return replace(request, incident=context.incident)
    return replace(request, service=context.service)


def _filters(message: Message, intent: str) -> dict[str, Any]:
    plain, filters = message.plain, dict[str, Any]()
    if intent not in ("logs", "changes", "metrics"):
        return filters
    if since := _SINCE.search(plain):
        count, unit = int(since[1] or 1), since[2]
        filters["since"] = f"{7 * count}d" if unit == "w" else f"{count}{unit}"
    elif day := re.search(r"\b(today|yesterday)\b", plain):
        filters["since"] = "24h" if day[1] == "today" else "48h"
    if intent != "logs":
        return filters
    if limit := _LIMIT.search(_SINCE.sub("", plain)):
        filters["limit"] = max(1, min(int(limit[1]), 100))
    if level := re.search(r"\b(error|exception|trace|warn)", plain):
        filters["level"] = "warning" if level[1] == "warn" else "error"
    if message.quotes:
        filters["query"] = message.quotes[0][:500]
    elif (query := _QUERY.search(plain)) and not re.fullmatch(r"errors?|warnings?|it|that service", query[1]):
        filters["query"] = query[1].replace(SERVICE, next(iter(message.services), ""))[:500]
    if "query" in filters and not re.search(r"\b(error|warn)", plain.replace(filters["query"], "")):
        filters.pop("level", None)
    return filters
