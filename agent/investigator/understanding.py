"""Reads what an engineer wants, and about what."""

import re
from dataclasses import dataclass

from incidents.models import incident_id

# The first that matches wins.
INTENTS = {
    "investigate": r"\b(investigat\w*|diagnos\w*|look into|why|root cause|fix|what happened|wrong with)\b",
    "logs": r"\b(logs?|errors)\b",
    "runbook": r"\b(run ?books?|playbooks?|procedure)\b",
    "overview": r"\b(broken|incidents|on fire|going on|happening|outages?|overview|anything (down|wrong))\b",
    "status": r"\b(status|health\w*|state|show|describe|details?|about|how is|is .* (up|down|ok))\b",
}
# An order starts its sentence, so "should I restart it?" and "don't restart it" are none.
ORDER = (
    r"(?:^|[.!;] )(?:(?:ok|okay|yes|please|now|then|go ahead and),? )*(?:propose (?:a |to )?)?{verbs}\b[^?]*$"
)
ORDERS = {"restart": "(?:restart|reboot|bounce)", "resolve": "(?:resolve|close)"}
DOUBT = r"\b(not|never|don'?t|if|unless|later|after|when)\b"


@dataclass(frozen=True)
class Request:
    intent: str  # "" when it was not understood
    text: str
    service: str = ""
    incident: str = ""


def _subjects(text: str, services: list[str]) -> tuple[str, str]:
    words = [word.strip("._-") for word in re.findall(r"[a-z0-9._-]+", text)]
    number = re.search(r"\binc(?:ident)?[ #_-]*0*([1-9]\d{0,8})\b", text)
    service = next((word for word in words if word in services), "")
    return service, incident_id(int(number[1])) if number else ""


def understand(text: str, earlier: list[str], services: list[str]) -> Request:
    """`earlier` is what was said before, oldest first: "it" means the last thing named there."""
    lowered = " ".join(text.lower().replace("’", "'").split())
    service, incident = _subjects(lowered, services)
    orders = (name for name, verbs in ORDERS.items() if re.search(ORDER.format(verbs=verbs), lowered))
    intent = "" if re.search(DOUBT, lowered) else next(orders, "")
    intent = intent or next((name for name, pattern in INTENTS.items() if re.search(pattern, lowered)), "")
    if service or incident:
        bare = lowered.strip("?.! ") in (service, incident.lower())
        return Request("status" if bare or intent == "overview" else intent, text, service, incident)
    if intent != "overview" and (
        re.search(r"\b(it|this|that|the (service|incident))\b", lowered) or " " not in lowered
    ):
        found = (_subjects(said.lower(), services) for said in reversed(earlier))
        service, incident = next((pair for pair in found if any(pair)), ("", ""))
    return Request(intent, text, service, incident)
