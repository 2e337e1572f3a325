"""Scripts that explain a ranking: the likely cause, the evidence, the other suspects, and what to do."""

import re
from dataclasses import dataclass

from agent.investigator import writes
from agent.investigator.lookups import find_runbook
from agent.investigator.phrases import (
    before_markup,
    bullets,
    cite,
    failed,
    incident_line,
    offer,
    paragraphs,
    proposal_link,
    quotation,
    runbook_link,
)
from agent.investigator.request import Request
from agent.investigator.scope import incident_of, need
from agent.investigator.script import Json, Script, ask, call
from approvals.operations.restart import RestartService
from core.errors import listing
from core.text import shorten
from core.web.markdown import code_block, escape
from diagnosis import advice
from diagnosis.snapshot import UNWELL

MAX_EVIDENCE = 5
MAX_QUOTED = 3
MAX_NOTES = 2
RESTART = RestartService.name

_RESTART_FAILED = re.compile(
    r"(?i)(restart|reboot|bounc)\w*[^.]{0,80}(n[o’']t (help|work|fix|cure)|no (effect|change|luck|use)|nothing|still)"
    r"|(already|just) (restarted|rebooted|bounced)|(not|n[’']t|never) (restart|reboot|bounce)"
)


@dataclass(frozen=True)
class _Facts:
    """Results, any of which but the ranking may be an error or empty."""

    incident: Json
    notes: list[Json]
    ranking: Json
    status: Json
    check: Json
    advised: advice.Advice | None

    @property
    def cause(self) -> Json:
        return dict(self.ranking["causes"][0])

    @property
    def restarts(self) -> bool:
        return bool(self.cause["remedy"]["action"] == RESTART)


def _ranking_of(request: Request) -> Script[Json]:
    id_ = request.incident or (
        "" if request.service and not request.period else (yield from incident_of(request))
    )
    return (yield from need("rank_causes", **({"incident_id": id_} if id_ else {"service": request.service})))


def investigate(request: Request) -> Script[str]:
    ranking = yield from _ranking_of(request)
    read, recalled = {}, {}
    if id_ := ranking["incident"]:
        read, recalled = yield from ask(
            call("get_incident", incident_id=id_), call("recall_incident_context", incident_id=id_)
        )
    incident = read.get("incident", {})
    about = f"{incident_line(incident)} {cite(read)}" if incident else ""
    if not ranking["causes"]:
        looked = f"I looked at {listing(ranking['examined'])}, and have proposed nothing."
        return paragraphs(
            _headline(ranking), about, _notes(recalled), *_caveats(ranking, read, recalled), looked
        )

    cause = ranking["causes"][0]
    name, remedy = cause["service"], cause["remedy"]
    status, *checks = yield from ask(
        call("get_service_status", name=name), *([call("check_action", **remedy)] if remedy else [])
    )
    check = checks[0] if checks else {}
    signs = f"{advice.signs_of(cause)} {incident.get('title', '')}"
    book, guessed = yield from find_runbook(_runbooks(incident, status, name), signs)
    advised = None if "error" in book else advice.advise(book["runbook"]["body"], cause)
    facts = _Facts(incident, recalled.get("notes", []), ranking, status, check, advised)
    said = paragraphs(
        _headline(ranking),
        about,
        _evidence(ranking),
        _notes(recalled),
        _runbook(book, advised, name, guessed=guessed),
        *_caveats(ranking, read, recalled, status, book),
    )
    if not remedy:
        return paragraphs(said, _no_remedy(cause))
    what = f"a restart of {name}" if facts.restarts else f"to {_lowered(check)}"
    if objection := _objection(facts, tried=name in request.restarted):
        return paragraphs(said, f"**I am not proposing {what}:** {objection}")
    affected = writes.affected(check, ranking["victims"]) if facts.restarts else ""
    may_help = (
        f"**A restart of {name} may help.** {affected}"
        if facts.restarts
        else f"**It may help {what}.** {cite(check)}"
    )
    if waiting := check["already_proposed"]:
        return paragraphs(said, may_help, f"{proposal_link(waiting)} already asks for it.")
    if request.intent != "investigate":
        order = f"restart {name}" if facts.restarts else f"investigate {id_ or name}"
        return paragraphs(said, may_help, offer(order, "and I will propose it"))
    closing = f"**I am proposing {what}.** It waits for a signature. {affected}"
    reason = f"{cause['reason']} Confidence: {cause['confidence']}. Nothing that it depends on explains this."
    return (
        yield from writes.propose(remedy["action"], paragraphs(said, closing), reason, **remedy["arguments"])
    )


def _lowered(check: Json) -> str:
    title = check.get("title") or "run its remedy"
    return escape(title[:1].lower() + title[1:])


def _no_remedy(cause: Json) -> str:
    why, restart = cause["no_remedy"], cause["against_restart"]
    if not (restart and cause["ongoing"]):
        return f"**I am proposing nothing:** {escape(why)}."
    other = "" if why == restart else f" Nor anything else: {escape(why)}."
    return f"**I am not proposing a restart of {cause['service']}:** {escape(restart)}.{other}"


def _runbooks(incident: Json, status: Json, name: str) -> list[str | None]:
    """The runbooks of the cause. The incident's own is left out if the incident is on another service."""
    theirs = [each["runbook"] for each in status.get("open_incidents", [])]
    own = [incident["runbook"]] if incident.get("service", "") in (name, None) else []
    return [*own, status.get("service", {}).get("runbook"), *theirs]


def _headline(ranking: Json) -> str:
    if not ranking["causes"]:
        return f"**No cause found.** {escape(ranking['summary'])} {cite(ranking)}"
    first, *others = ranking["causes"]
    label = "Best guess, on thin evidence" if ranking["thin"] else "Likely cause"
    # Only a cause that a person recorded has the summary as its evidence. Strong signs alone can also score 1.
    label = (
        "Recorded cause" if any(each["text"] == ranking["summary"] for each in first["evidence"]) else label
    )
    sure = "" if ranking["thin"] else f" Confidence is {first['confidence']}."
    reason = escape(re.sub(rf"^{re.escape(first['service'])} ", "It ", first["reason"]))
    said = [f"**{label}: {first['service']}.** {reason}{sure}"]
    if ranking["victims"]:
        said.append(f"Failing as a result: {listing(ranking['victims'])}.")
    if rivals := [each["service"] for each in others if not each["victim_of"]]:
        said.append(f"Less likely: {listing(rivals)}.")
    return " ".join([*said, cite(ranking)])


def _evidence(ranking: Json) -> str:
    lines, quoted = [], 0
    for each in ranking["causes"][0]["evidence"][:MAX_EVIDENCE]:
        quoted += bool(each["line"])
        if each["kind"] == "status":
            lines.append(f"{escape(before_markup(each['text'])).rstrip('.')}.")
        elif not each["line"]:
            lines.append(escape(each["text"]))
        elif quoted <= MAX_QUOTED:
            lines.append(f"{escape(each['text'])}\n{code_block(each['line'])}")
    return paragraphs(f"**Evidence** {cite(ranking)}", bullets(lines))


def _notes(recalled: Json) -> str:
    lines = [
        f"{escape(each['author'])}:\n{quotation(escape(shorten(each['text'], 300)))}"
        for each in recalled.get("notes", [])[:MAX_NOTES]
    ]
    return paragraphs(f"**Latest notes** {cite(recalled)}", bullets(lines)) if lines else ""


def _runbook(book: Json, advised: advice.Advice | None, name: str, *, guessed: bool) -> str:
    if not advised:
        return ""
    if guessed and not advised.fits:  # a step for some other fault could do harm
        return (
            f"**No runbook is named for {name}.** The closest in wording is {runbook_link(book['runbook'])}, "
            f"but none of its steps matches the evidence. {cite(book)}"
        )
    which = "the closest runbook" if guessed else "the runbook"
    link = f"{which}, {runbook_link(book['runbook'])}"
    link += f", under “{escape(advised.section.name)}”" if advised.section else ""
    if not advised.step:
        return f"**Next step:** see {link}. {cite(book)}"
    caveat = "" if advised.fits else " None of its steps clearly matches the evidence, so this is its first."
    return paragraphs(f"**Next step**, from {link}.{caveat} {cite(book)}", quotation(advised.step))


def _caveats(ranking: Json, *results: Json) -> list[str]:
    aside = [escape(note) for note in ranking["set_aside"]]
    gaps = [
        *map(escape, ranking["not_checked"]),
        *(failed(result) for result in results if "error" in result),
    ]
    return [
        f"**{title}:** {' '.join(notes)}"
        if len("".join(notes)) < 250
        else paragraphs(f"**{title}**", bullets(notes))
        for title, notes in (("Set aside", aside), ("Not checked", gaps))
        if notes
    ]


def _objection(facts: _Facts, *, tried: bool) -> str:
    """Why the remedy should not be proposed unasked. Notes can hold one back, and can never bring one about."""
    cause, check, service = facts.cause, facts.check, facts.status.get("service")
    if facts.restarts and facts.advised and facts.advised.against_restart:
        shown = facts.advised.against_restart == facts.advised.step
        return paragraphs(
            "the runbook advises against it.", "" if shown else quotation(facts.advised.against_restart)
        )
    if not service or "error" in check:
        return f"I could not check what it would do. {failed(check) if 'error' in check else ''}".strip()
    objections = {
        f"{escape(' '.join(check['cautions']))} {cite(check)}": check["cautions"],
        f"it would be refused. {escape(check['refusal'] or '')} {cite(check)}": check["refusal"],
        "the evidence is too thin.": facts.ranking["thin"],
    }
    if facts.restarts:
        written = [facts.incident.get("summary", ""), *(note["text"] for note in facts.notes)]
        objections |= {
            "you said that one was tried already.": tried,
            "the incident or its notes speak against one.": any(map(_RESTART_FAILED.search, written)),
            f"its status is operational. {cite(facts.status)}": service["condition"] == "operational",
            "nothing confirms that it is unwell now.": service["condition"] not in UNWELL
            and cause["confidence"] != "high",
        }
    return next((text for text, applies in objections.items() if applies), "")


def doubt(request: Request) -> Script[str]:
    """Answers "are you sure?" and "could it be the cache?"."""
    ranking = yield from _ranking_of(request)
    verdict = f"{_place_in_ranking(request.text, ranking)} {cite(ranking)}" if request.text else ""
    if not ranking["causes"]:
        return paragraphs(verdict, _headline(ranking), *_caveats(ranking))
    others = [_other_suspect(each) for each in ranking["causes"][1:]]
    return paragraphs(
        verdict,
        _headline(ranking),
        _evidence(ranking),
        "**Also weighed**" if others else "",
        bullets(others),
        *_caveats(ranking),
    )


def _place_in_ranking(name: str, ranking: Json) -> str:
    ranked, shown = [each["service"] for each in ranking["causes"]], f"**{escape(name)}**"
    if name in ranked[:1]:
        return f"{shown} is the first suspect."
    if name in ranking["victims"]:
        return f"{shown} is in trouble, but seems to be a victim of {ranked[0]}."
    if name in ranked:
        return f"{shown} shows trouble too, but ranks below {ranked[0]}."
    if name in ranking["examined"]:
        return f"Nothing that I could read ties {shown} to this."
    lines = [each["line"] or "" for cause in ranking["causes"][:1] for each in cause["evidence"]]
    named = " The evidence below does name it." if any(name in line.lower() for line in lines) else ""
    return f"{shown} is not among the services that I looked at, so I cannot rule it out.{named}"


def _other_suspect(cause: Json) -> str:
    line = next((each["line"] for each in cause["evidence"] if each["line"]), None)
    return escape(cause["reason"]) + (f"\n{code_block(line)}" if line else "")
