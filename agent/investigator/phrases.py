"""The pieces that answers are made of. Whatever comes from a result is escaped, so that it stays text."""

from datetime import datetime
from urllib.parse import quote

from django.utils import timezone

from agent.investigator.script import Json
from core.web.markdown import escape
from diagnosis.window import day_and_clock, span

UNWELL = ("down", "failing", "degraded")
MAX_LISTED = 10

HELP = """\
I follow fixed rules, and am not a language model. You can ask me:

- **What is broken?** Or the status of a service or an incident
- **Investigate** an incident or a service, or ask why it is failing and how to fix it
- **Logs**, **metrics**, **changes** or the **runbook** of a service, and **who is on call**
- **Notes** on an incident; `note:` and some text adds one
- **What would a restart affect?**
- **Restart** a service, or **resolve** an incident: I propose it, and a second person signs"""
# By intent, for the requests that need no call.
REPLIES = {
    "": f"I did not understand that, and have done nothing. {HELP}",
    "help": HELP,
    "thanks": "All right. Ask when you need more.",
    "unprompted": "I am not sure what you are agreeing to, so I have done nothing. Tell me in full.",
    "unsupported": f"That is not something I can do, so I have done nothing. {HELP}",
    "proposals": "I cannot sign, withdraw or look up a proposal. [Approvals](/approvals/) shows each one, who may "
    "sign it, and a button to withdraw your own. The outcome of one made here returns here.",
    "timeline": "An incident's own page, under [Incidents](/incidents/), has its timeline and a postmortem draft "
    "to download.",
    "refrain": "Understood: I will not propose that unless you tell me to. "
    "A proposal that is already waiting can be withdrawn on its page.",
}


def cite(*results: Json) -> str:
    return " ".join(f"[call {result['call']}]" for result in results if "call" in result)


def failed(result: Json) -> str:
    return f"{escape(result['error'])} {cite(result)}".strip()


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(lines: list[str]) -> str:
    return "\n".join("- " + line.replace("\n", "\n  ") for line in lines)


def quotation(markdown: str) -> str:
    return "\n".join(f"> {line}" for line in markdown.strip().split("\n"))


def when(stamp: str) -> str:
    """An answer may be read much later, so it gives the time as well as how long ago that was."""
    time = datetime.fromisoformat(stamp)
    ago = timezone.now() - time
    return f"{day_and_clock(time)} ({span(ago)} ago)" if ago.total_seconds() >= 0 else day_and_clock(time)


def incident_line(incident: Json) -> str:
    where = f" on {incident['service']}" if incident["service"] else ""
    return f"**{incident['id']}** ({incident['severity']}, {incident['status']}){where}: {escape(incident['title'])}"


def status_line(found: Json) -> str:
    """From a result of `get_service_status`."""
    service = found["service"]
    if service["condition"] == "failing":
        passes = ", though its health check passes" if service["status"] == "operational" else ""
        return f"**{service['name']}** is failing: a critical alert is firing{passes}. {cite(found)}"
    if service["status"] == "unknown":
        return f"The status of **{service['name']}** is not known. {cite(found)}"
    detail = service["status_detail"] if service["status"] in UNWELL else ""
    says = f" Its health check says: {escape(detail)}" if detail else ""
    return f"**{service['name']}** is {service['status']}.{says} {cite(found)}"


def runbook_link(runbook: Json) -> str:
    return f"[{escape(runbook['title'])}](/runbooks/{quote(runbook['slug'])}/)"


def offer(request: str, purpose: str) -> str:
    """As an answer's last line, this is what a plain "yes" accepts."""
    return f"Say “{request}” {purpose}."


def listed(lines: list[str], *, more: bool = False) -> str:
    return bullets(lines[:MAX_LISTED] + (["… and more."] if more or len(lines) > MAX_LISTED else []))


def until(filters: Json) -> str:
    return f", until {when(filters['until'])}" if "until" in filters else ""
