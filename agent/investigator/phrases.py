"""The pieces that answers are made of. Whatever comes from a result is escaped, so that it stays text."""

import re
from datetime import datetime
from urllib.parse import quote

from django.utils import timezone

from agent.investigator.script import Json
from core.text import shorten
from core.web.markdown import escape
from diagnosis.snapshot import UNWELL
from diagnosis.window import day_and_clock, span

MAX_LISTED = 10

HELP = """\
I follow fixed rules, and am not a language model. I answer only if I can place every word. You can ask me:

- **What is broken?** Or **catch me up**, **what waits for me**, the **status** of a service or an incident
- **Why** something is failing, or to **investigate** it
- The **logs**, **metrics**, **changes**, **version** or **runbook** of a service, and **who is on call**
- **Did it work?** Or **how was it fixed**; `note:` and some text adds a note
- To **restart**, **roll back**, **scale**, **silence** or **resolve**: I propose it, and a second person signs

Every tool is also a command: type `/`."""
# By intent, for the requests that need no call.
REPLIES = {
    "help": HELP,
    "thanks": "All right. Ask when you need more.",
    "unprompted": "I am not sure what you are agreeing to, so I have done nothing. Tell me in full.",
    "refrain": "Understood: I will not propose that unless you tell me to. "
    "A proposal that is already waiting can be withdrawn on its page.",
}
# A paragraph of its own, which quoted text never is.
_OFFER = re.compile(r"\n\nSay “([^”\n]+)”[^\n]*\Z")
_VARIABLE = re.compile(r"\bSet [A-Z]+_URL to .*")
_SETTING_UP = re.compile(r" Add `\w+:` to (?:its entry in )?the services file[^.]*\.")


def cite(*results: Json) -> str:
    return " ".join(f"[call {result['call']}]" for result in results if "call" in result)


def plainly(problem: str) -> str:
    """Without the keys that an operator would set, which the call's card still shows."""
    return escape(_VARIABLE.sub("That is not set up here.", _SETTING_UP.sub("", problem)))


def failed(result: Json) -> str:
    return f"{plainly(result['error'])} {cite(result)}".strip()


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


def before_markup(detail: str) -> str:
    """What a health check said, up to any JSON or HTML."""
    return re.split(r":? *(?:\{|\[[{\"]|<!?\w)", detail)[0]


def status_line(found: Json) -> str:
    """From a result of `get_service_status`."""
    service = found["service"]
    if service["condition"] == "failing":
        passes = ", though its health check passes" if service["status"] == "operational" else ""
        return f"**{service['name']}** is failing: a critical alert is firing{passes}. {cite(found)}"
    if service["status"] == "unknown":
        return f"The status of **{service['name']}** is not known. {cite(found)}"
    detail = before_markup(service["status_detail"])
    says = (
        f" Its health check says: {escape(shorten(detail, 200)).rstrip('.')}."
        if detail and service["status"] in UNWELL
        else ""
    )
    return f"**{service['name']}** is {service['status']}.{says} {cite(found)}"


def runbook_link(runbook: Json) -> str:
    return f"[{escape(runbook['title'])}](/runbooks/{quote(runbook['slug'])}/)"


def proposal_link(number: int, label: str = "") -> str:
    return f"[{label or f'Proposal #{number}'}](/approvals/{number}/)"


def offer(request: str, purpose: str) -> str:
    """As an answer's last line, this is what a plain "yes" accepts."""
    return f"Say “{request}” {purpose}."


def listed(lines: list[str], *, more: bool = False) -> str:
    return bullets(lines[:MAX_LISTED] + (["… and more."] if more or len(lines) > MAX_LISTED else []))


def offered_in(answer: str) -> str:
    found = _OFFER.search(answer)
    return found[1] if found else ""


def count(number: int, noun: str, *, at_least: bool = False, past: bool = False) -> str:
    """Such as "No incident is" and "2 incidents are"."""
    one, many = ("was", "were") if past else ("is", "are")
    said = f"{number} {noun}s {many}" if number > 1 else f"{number or 'No'} {noun} {one}"
    return f"At least {said}" if at_least and number else said


def lasted(start: str, end: str) -> str:
    return span(datetime.fromisoformat(end) - datetime.fromisoformat(start))
