"""Puts a ranking into words, and says how far it can be trusted."""

from collections.abc import Callable, Sequence

from approvals.operations.offers import Offer
from diagnosis import caveats, detectors, remedies
from diagnosis.anomalies import TROUBLED, Anomaly, Direction
from diagnosis.caveats import RELEVANT
from diagnosis.charts import chart
from diagnosis.detectors.logs.coverage import logs_miss_incident
from diagnosis.faults import Fault
from diagnosis.ranking import Verdict, rank
from diagnosis.results import Cause, Confidence, Evidence, Ranking
from diagnosis.snapshot import SeenCause, Snapshot, reachable

MAX_CAUSES = 5
MAX_EVIDENCE = 7  # of the first cause
MAX_OTHER_EVIDENCE = 2
FAINT = 0.08  # of the strongest sign. One that weighs less would only distract
LEAST_SCORE = 0.4  # below this, or with a rival nearer than RIVAL, the first cause is only a guess
RIVAL = 2 / 3

Offers = Callable[[str], Sequence[Offer]]  # the operations that a service has


def report(snapshot: Snapshot, offers: Offers = lambda name: ()) -> Ranking:
    verdicts = rank(snapshot, detectors.detect(snapshot))
    origin = next((each for each in verdicts if each.name == snapshot.origin), None)
    ranked = _candidates(snapshot, verdicts, origin)
    victims = _victims(ranked[0].name, verdicts) if ranked else []
    near = sorted((each for each in verdicts if each.reach >= RELEVANT), key=lambda each: -each.reach)
    causes = [
        _cause(
            each,
            snapshot,
            "low" if place else _confidence(snapshot, ranked, victims, near),
            offers,
            first=not place,
        )
        for place, each in enumerate(ranked)
    ]
    if causes:
        thin = causes[0].confidence == "low"
        summary = f"The evidence is thin. The best guess: {causes[0].reason}" if thin else causes[0].reason
    else:
        summary, all_clear = _no_cause(snapshot, near, origin)
        thin = not all_clear
    ranking = Ranking(
        incident=snapshot.incident,
        service=snapshot.origin or None,
        summary=summary,
        thin=thin,
        causes=causes or _incident_as_only_lead(snapshot, origin),
        victims=victims,
        set_aside=caveats.set_aside(snapshot, verdicts, {*victims, *(each.name for each in ranked)}),
        not_checked=caveats.not_checked(snapshot, near),
        examined=[name for name, seen in snapshot.services.items() if seen.examined or seen.series],
        since=snapshot.window.since,
        until=snapshot.window.until,
        path=_path(ranked[0], verdicts) if ranked else [],
        chart=chart(ranked[0], snapshot.window) if ranked else None,
    )
    return _as_recorded(ranking, snapshot.recorded) if snapshot.recorded else ranking


def _as_recorded(ranking: Ranking, recorded: SeenCause) -> Ranking:
    """A person who saw the incident through knows more than its logs still show."""
    said = f"{recorded.author} recorded the cause: {recorded.text}"
    found = next((each for each in ranking.causes if each.service == recorded.service), None)
    cause = Cause(
        service=recorded.service,
        kind=found.kind if found else "unknown",
        reason=recorded.text,
        evidence=[Evidence(kind="history", text=said), *(found.evidence if found else [])],
        score=1,
        confidence="high",
        began=found.began if found else None,
        ongoing=False,
        victim_of=None,
        against_restart="the incident is over",
        against={},
        remedy=None,
        no_remedy="the incident is over",
    )
    same = found and found is ranking.causes[0]
    return ranking.model_copy(
        update={"summary": said, "thin": False, "causes": [cause] if recorded.service else []}
        | ({} if same else {"victims": [], "path": [], "chart": None})
    )


def _path(cause: Verdict, verdicts: list[Verdict]) -> list[str]:
    through = {each.name: [each.reached_from] for each in verdicts if each.reached_from}
    return reachable([cause.name], through)[::-1]


def _candidates(snapshot: Snapshot, verdicts: list[Verdict], origin: Verdict | None) -> list[Verdict]:
    ranked = [
        each for each in verdicts if each.trouble >= TROUBLED and (each.score >= 0.05 or each.victim_of)
    ]
    if origin:
        # An unrelated service is no suspect merely for having an incident, and the alert that opened it.
        ranked = [each for each in ranked if each.reach > 0.5 or _more_than_records(each, snapshot)]
        # If the incident's own service looks well, a distant fault has nothing to explain.
        if origin.trouble < TROUBLED and _seen(origin, snapshot):
            ranked = [each for each in ranked if each.reach >= RELEVANT and each.score >= TROUBLED]
    ranked = [each for each in ranked if each.reach >= RELEVANT or each.score >= 0.6 * ranked[0].score]
    ranked[1:] = [
        each
        for each in ranked[1:]
        if each.reach >= 0.8 or "blame" in _sources(each) or not caveats.of_another_time(snapshot, each.name)
    ]
    return ranked[:MAX_CAUSES]


def _sources(verdict: Verdict) -> set[str]:
    return {each.source for each in verdict.anomalies if each.size >= 0.1}


def _more_than_records(verdict: Verdict, snapshot: Snapshot) -> bool:
    alerting = {"status"} if snapshot.services[verdict.name].status == "failing" else set()
    return bool(_sources(verdict) - {"incident", "history", "change", *alerting})


def _victims(cause: str, verdicts: list[Verdict]) -> list[str]:
    hurts: dict[str, list[str]] = {}
    for each in verdicts:
        if each.victim_of and (
            each.trouble >= TROUBLED or any(one.onset and one.source == "log" for one in each.anomalies)
        ):
            hurts.setdefault(each.victim_of, []).append(each.name)
    return reachable([cause], hurts)[1:]


def _seen(verdict: Verdict, snapshot: Snapshot) -> bool:
    seen = snapshot.services[verdict.name]
    return bool(
        seen.probed or seen.series or seen.datastore or seen.workload or (seen.log and seen.log.records)
    )


def _incident_as_only_lead(snapshot: Snapshot, origin: Verdict | None) -> list[Cause]:
    """Where the incident's own service could not be seen at all, the incident is the only lead."""
    if not (snapshot.incident and origin) or _seen(origin, snapshot):
        return []
    origin.anomalies.append(Anomaly(origin.name, "incident", 0.1, f"{snapshot.incident} was opened on it."))
    cause = _cause(origin, snapshot, "low", lambda name: (), first=True)
    return [cause.model_copy(update={"reason": f"Only the incident itself points at {origin.name}."})]


def _confidence(
    snapshot: Snapshot, ranked: list[Verdict], victims: list[str], near: list[Verdict]
) -> Confidence:
    top, sources, undated = ranked[0], _sources(ranked[0]), logs_miss_incident(snapshot)
    rival = max((each.score for each in ranked[1:] if each.name not in victims), default=0)
    if top.score < LEAST_SCORE or rival > RIVAL * top.score or sources <= {"status"}:
        return "low"
    signs = [each for each in top.anomalies if each.size >= 0.1]
    own = any(each.direction != Direction.SYMPTOM or each.mechanism for each in signs)
    if not own and any(each.outward for each in signs):
        return "low"  # whatever it is failing to call could not be found
    if undated and sources <= {"log", "blame", "silence", "order", "change", "incident", "history"}:
        return "low"
    blind = undated or any(snapshot.services[each.name].failed for each in near)
    return (
        "high"
        if top.score >= 0.7 and top.score - rival >= 0.2 and len(sources) > 1 and not blind
        else "medium"
    )


def _cause(
    verdict: Verdict, snapshot: Snapshot, confidence: Confidence, offers: Offers, *, first: bool
) -> Cause:
    fault = Fault(verdict, snapshot.services[verdict.name])
    distinct: dict[object, Evidence] = {}  # one line for each mechanism is enough
    for place, each in enumerate(fault.signs):
        if each.text and (each.source not in ("log", "metric") or each.size >= FAINT * fault.signs[0].size):
            evidence = Evidence(kind=each.source, text=each.text, line=each.line)
            distinct.setdefault((each.source == "log" and each.mechanism) or place, evidence)
    ongoing = fault.ongoing and not snapshot.over
    offered = offers(verdict.name) if ongoing else ()
    why_not: str | None
    if verdict.victim_of:
        remedy, why_not = None, f"its trouble seems to come from {verdict.victim_of}"
    elif not ongoing:
        remedy, why_not = None, "the incident is over" if snapshot.over else "it has recovered"
    else:
        remedy, why_not = remedies.prescribe(fault, offered)
    return Cause(
        service=verdict.name,
        kind=fault.kind,
        reason=fault.reason,
        evidence=list(distinct.values())[: MAX_EVIDENCE if first else MAX_OTHER_EVIDENCE],
        score=round(verdict.score, 2),
        confidence=confidence,
        began=verdict.onset,
        ongoing=ongoing,
        victim_of=verdict.victim_of,
        against_restart=remedies.against("restart_service", fault),
        against={each.action: why for each in offered if (why := remedies.against(each.action, fault))},
        remedy=remedy,
        no_remedy=why_not,
    )


def _no_cause(snapshot: Snapshot, near: list[Verdict], origin: Verdict | None) -> tuple[str, bool]:
    """The summary, and whether it is an all-clear."""
    seen = bool(near) and all(
        _seen(each, snapshot) and not snapshot.services[each.name].failed for each in near
    )
    if not seen:
        return "No cause was found, but the evidence is thin: not everything could be read.", False
    if snapshot.firing or snapshot.over:
        why = "An alert is firing, and nothing" if snapshot.firing else "Nothing"
        return f"I could not find the cause. {why} that was read explains it.", False
    signs = [each for each in origin.anomalies if each.onset] if origin else []
    if sum(each.size for each in signs) >= TROUBLED / 2:
        return f"I could not find a cause, though {snapshot.origin} is not as usual. {signs[0].text}", False
    return "Nothing that was read shows a fault.", not logs_miss_incident(snapshot)
