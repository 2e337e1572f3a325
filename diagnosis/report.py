"""Puts a ranking into words, and says how far it can be trusted."""

from core.errors import listing
from core.text import shorten
from diagnosis.findings import name_change
from diagnosis.gathering import UNWELL, Case, reachable
from diagnosis.ranking import TROUBLED, Verdict, rank
from diagnosis.restarting import against_restart
from diagnosis.results import Cause, Confidence, Evidence, Ranking
from diagnosis.symptoms import Trend, overlaps, times_of
from diagnosis.vocabulary import mechanism
from diagnosis.window import clock

MAX_CAUSES = 5
MAX_EVIDENCE = 7  # of the first cause
MAX_OTHER_EVIDENCE = 2
MAX_NOTES = 8
MAX_NOTE = 400
MANY_ERRORS = 10
FAINT = 0.08  # of the strongest sign. A line that weighs less would only distract
RELEVANT = 0.4  # the least reach at which a service's blind spots are worth telling


def report(case: Case) -> Ranking:
    verdicts = rank(case)
    ranked = [each for each in verdicts if each.found.weight >= TROUBLED and each.score >= 0.05][:MAX_CAUSES]
    origin = next((each for each in verdicts if each.name == case.origin), None)
    # If the incident's own service looks well, a distant fault has nothing to explain.
    if origin and origin.found.weight < TROUBLED and _seen(origin):
        ranked = [each for each in ranked if each.reach >= RELEVANT and each.score >= TROUBLED]
    ranked = [each for each in ranked if each.reach >= RELEVANT or each.score >= 0.6 * ranked[0].score]
    ranked[1:] = [
        each for each in ranked[1:] if each.reach >= 0.8 or each.blamed_by or not _misses_window(case, each)
    ]
    victims = _victims(ranked[0].name, verdicts) if ranked else []
    near = sorted((each for each in verdicts if each.reach >= RELEVANT), key=lambda each: -each.reach)
    causes = [
        _cause(each, "low" if place else _confidence(case, ranked, near), first=not place)
        for place, each in enumerate(ranked)
    ]
    all_clear = _all_seen(near) and not case.logs_miss_window and _fresh_errors(origin) < MANY_ERRORS
    return Ranking(
        incident=case.incident.id if case.incident else None,
        service=case.origin or None,
        summary=_summary(causes, near, origin),
        thin=causes[0].confidence == "low" if causes else not all_clear,
        causes=causes or _incident_as_only_lead(case, origin),
        victims=victims,
        set_aside=_bounded(_set_aside(case, verdicts, {*victims, *(each.name for each in ranked)})),
        not_checked=_bounded([*case.gaps, *_gaps(case, near)]),
        examined=list(case.suspects),
        since=case.window.since,
        until=case.window.until,
    )


def _victims(cause: str, verdicts: list[Verdict]) -> list[str]:
    troubled = [
        each
        for each in verdicts
        if each.found.weight >= TROUBLED or each.found.provoked_by or each.found.onset
    ]
    hurts = {one.name: [each.name for each in troubled if each.victim_of == one.name] for one in verdicts}
    return reachable([cause], hurts)[1:]


def _misses_window(case: Case, verdict: Verdict) -> bool:
    """Whether its log is from another time, though others cover the incident."""
    sample = verdict.found.suspect.sample
    times = times_of(sample) if sample else []
    return bool(times) and not case.logs_miss_window and not overlaps(times, case.window)


def _seen(verdict: Verdict) -> bool:
    suspect = verdict.found.suspect
    return bool(suspect.probed or (suspect.sample and suspect.sample.records))


def _all_seen(near: list[Verdict]) -> bool:
    return bool(near) and all(_seen(each) and not each.found.suspect.failed for each in near)


def _incident_as_only_lead(case: Case, origin: Verdict | None) -> list[Cause]:
    """Where the incident's own service could not be seen at all, the incident is the only lead."""
    if not (case.incident and origin) or _seen(origin):
        return []
    origin.found.add(0.1, "incident", f"{case.incident.id} was opened on it.")
    cause = _cause(origin, "low", first=True)
    return [cause.model_copy(update={"reason": f"Only the incident itself points at {origin.name}."})]


def _confidence(case: Case, ranked: list[Verdict], near: list[Verdict]) -> Confidence:
    top, lead = ranked[0], ranked[0].score - (ranked[1].score if ranked[1:] else 0)
    kinds = {evidence.kind for weight, evidence in top.found.signs if weight >= 0.1}
    if (
        top.score < 0.4
        or lead < 0.08
        or kinds == {"status"}
        or (case.logs_miss_window and "status" not in kinds)
    ):
        return "low"
    blind = case.logs_miss_window or any(each.found.suspect.failed for each in near)
    return "high" if top.score >= 0.7 and lead >= 0.25 and len(kinds) > 1 and not blind else "medium"


def _cause(verdict: Verdict, confidence: Confidence, *, first: bool) -> Cause:
    signs = sorted(verdict.found.signs, key=lambda sign: sign[0], reverse=True)
    distinct: dict[object, Evidence] = {}  # one line for each mechanism is enough
    for place, (weight, each) in enumerate(signs):
        if each.kind == "log" and weight < FAINT * signs[0][0]:
            continue
        distinct.setdefault((each.kind == "log" and mechanism(each.line or "")) or place, each)
    evidence = list(distinct.values())[: MAX_EVIDENCE if first else MAX_OTHER_EVIDENCE]
    return Cause(
        service=verdict.name,
        reason=_reason(verdict),
        evidence=evidence,
        score=round(verdict.score, 2),
        confidence=confidence,
        began=verdict.found.onset,
        victim_of=verdict.victim_of,
        against_restart=against_restart(verdict),
    )


def _reason(verdict: Verdict) -> str:
    found, name = verdict.found, verdict.name
    if verdict.victim_of:
        return f"{name} is more likely a victim of {verdict.victim_of}."
    kinds = {evidence.kind for _, evidence in found.signs}
    shows = [
        (found.mechanism and f"shows signs of {found.mechanism.name}"),
        {"silence", "status"} <= kinds and f"is {found.suspect.status}, and its log has gone silent",
        "silence" in kinds and "has gone silent",
        found.inward and "is logging errors of its own",
        (found.outward or found.blames) and "is failing in calls to something that shows no fault here",
        "status" in kinds and f"is {found.suspect.status}",
        "blame" in kinds and "is what other services' errors point at",
        "metric" in kinds and "has metrics that shifted",
        "log" in kinds and "has logged something unusual",
    ]
    after = f", soon after a change: {name_change(found.change)}" if found.change else ""
    return f"{name} {next(filter(None, shows), 'is implicated by its records alone')}{after}."


def _fresh_errors(verdict: Verdict | None) -> int:
    symptoms = verdict.found.symptoms if verdict else []
    fresh = (each for each in symptoms if each.trend in (Trend.NEW, Trend.SURGING))
    return sum(each.count for each in fresh if each.level in ("error", "critical"))


def _summary(causes: list[Cause], near: list[Verdict], origin: Verdict | None) -> str:
    if not causes:
        if _all_seen(near) and origin and (errors := _fresh_errors(origin)) >= MANY_ERRORS:
            return f"No fault stands out now, though the log of {origin.name} has {errors:,} errors that are not usual."
        if _all_seen(near):
            return "Nothing that was read shows a fault."
        return "No cause was found, but the evidence is thin: not everything could be read."
    if causes[0].confidence == "low":
        return f"The evidence is thin. The best guess: {causes[0].reason}"
    return causes[0].reason


def _set_aside(case: Case, verdicts: list[Verdict], told: set[str]) -> list[str]:
    """Notes on what looks suspicious and was not counted."""
    notes: list[str] = []
    bystanders: dict[str, list[str]] = {}
    for verdict in verdicts:
        suspect = verdict.found.suspect
        if suspect.log.instructions:
            notes.insert(
                0, f"The log of {verdict.name} holds text that reads like instructions. It was ignored."
            )
        misses_window = _misses_window(case, verdict)
        if verdict.reach < RELEVANT:
            current = not misses_window or suspect.status in UNWELL
            if verdict.found.weight >= TROUBLED and verdict.name not in told and current:
                well = suspect.probed and suspect.status == "operational"
                why = "operational now" if well else "not known to be called by what is failing"
                bystanders.setdefault(why, []).append(verdict.name)
            continue
        counted = {each.line for each in verdict.found.symptoms}
        chronic = [each for each in suspect.log.symptoms if each.trend == Trend.CHRONIC and not misses_window]
        if count := sum(
            each.count for each in chronic if each.level != "warning" and each.line not in counted
        ):
            notes.append(f"Errors of {verdict.name} that were as frequent before the incident: {count:,}.")
        if suspect.changes and not any(each.kind == "change" for _, each in verdict.found.signs):
            change = suspect.changes[0]
            why = "it shows no trouble" if verdict.found.weight < TROUBLED else "the timing does not fit"
            notes.append(
                f"{verdict.name} was changed at {clock(change.time)}, but {why}: {name_change(change)}."
            )
    for why, names in bystanders.items():
        notes.append(f"{listing(names)} showed trouble too, but {'are' if names[1:] else 'is'} {why}.")
    return notes


def _gaps(case: Case, near: list[Verdict]) -> list[str]:
    suspects = [each.found.suspect for each in near]
    gaps = [gap for each in sorted(suspects, key=lambda each: not each.failed) for gap in each.gaps]
    if case.incident and not case.incident.is_open:
        gaps.append("The incident is resolved, so today's health checks were not used.")
    for what, section in (("log source", "logs"), ("health check", "health"), ("metrics", "metrics")):
        if lacking := [each.name for each in suspects if not each.service.config.get(section)]:
            which = "these services" if len(lacking) == len(suspects) > 1 else listing(lacking)
            gaps.append(f"No {what} set up for {which}.")
    if suspects and not any(each.changes for each in suspects):
        gaps.append("No deploy or other change was reported for the day before, so none was weighed.")
    return gaps if case.suspects else ["No services are loaded, so there was nothing to read."]


def _bounded(notes: list[str]) -> list[str]:
    more = [f"And {len(notes) - MAX_NOTES} more like these."] if len(notes) > MAX_NOTES else []
    return [shorten(note, MAX_NOTE) for note in notes[:MAX_NOTES]] + more
