"""Compares the suspects. A cause shows trouble that nothing else explains, and can reach the incident."""

from dataclasses import dataclass, field
from datetime import timedelta

from diagnosis import callers, findings
from diagnosis.findings import CLOCK_SLACK, Findings, combined
from diagnosis.gathering import Case, reachable
from diagnosis.symptoms import LATE
from diagnosis.window import clock, span

TROUBLED = 0.2  # the least weight at which a service counts as showing trouble
SERIOUS = 0.65
TOGETHER = timedelta(minutes=3)


@dataclass
class Verdict:
    found: Findings
    reach: float  # how likely its trouble is to be what the incident is about
    excuse: float = 0  # how much of its trouble another service explains
    victim_of: str | None = None
    ceiling: float = 1
    blamed_by: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.found.name

    @property
    def score(self) -> float:
        return min(self.found.weight * self.reach * (1 - self.excuse), self.ceiling)


def rank(case: Case) -> list[Verdict]:
    found = {name: findings.examine(suspect, case) for name, suspect in case.suspects.items()}
    for each in found.values():
        each.blames = {name: blame for name, blame in each.blames.items() if name in found}
    callers.blame_callers(found)
    _date_silences(found)
    # A flooded service may log only warnings, yet it explains its callers' errors.
    own = {name: max(each.weight, SERIOUS if each.provoked_by else 0) for name, each in found.items()}
    for each in found.values():
        each.may_call = _may_call(each, found, own)
    reach = _reach(case, found, own)
    verdicts = {name: Verdict(each, reach[name]) for name, each in found.items()}
    for verdict in verdicts.values():
        _add_blame(verdict, verdicts, own)
        _add_circumstances(verdict, case, found)
    _add_order(verdicts, own)
    for verdict in verdicts.values():
        _excuse(verdict, verdicts, own)
    _keep_victims_below(verdicts)
    return sorted(verdicts.values(), key=lambda verdict: verdict.score, reverse=True)


def _date_silences(found: dict[str, Findings]) -> None:
    """A service stopped at some time between its last line and when the next was due. Its callers show when."""
    for name, each in found.items():
        log = each.suspect.log
        last, pause = log.last, log.pause
        if last and pause and log.sparse and log.silent_for and each.onset == last:
            onsets = (
                one.onset for one in found.values() if name in {*one.suspect.speaker.calls, *one.blames}
            )
            each.onset = min((at for at in onsets if at and last <= at <= last + 2 * pause), default=last)


def _keep_victims_below(verdicts: dict[str, Verdict]) -> None:
    """A service that only passes errors on can show far more trouble than the one that they come from."""
    for _ in verdicts:  # enough rounds for the longest chain
        for each in verdicts.values():
            if each.victim_of and verdicts[each.victim_of].victim_of != each.name:
                each.ceiling = min(each.ceiling, 0.75 * verdicts[each.victim_of].score)


def _may_call(each: Findings, found: dict[str, Findings], own: dict[str, float]) -> list[str]:
    """When calls to a bare address fail, and no known dependency is in trouble: what failed just before."""
    known = (each.suspect.speaker.calls | set(each.blames)) & set(found)
    if not (each.outward and each.onset) or any(own[name] >= TROUBLED for name in known):
        return []
    blamers = {name: [o for o, other in found.items() if name in other.blames] for name in found}
    above = {*reachable([each.name], blamers), *each.suspect.speaker.callers}
    failed = [
        name
        for name, other in found.items()
        if other.onset
        and each.onset - LATE <= other.onset <= each.onset + CLOCK_SLACK / 6
        and (other.inward >= 0.5 or other.suspect.log.silent_for or other.provoked_by)
        and not other.outward
    ]
    # Others may have begun to fail at the same moment, and call by name what this one knows by address.
    named = [
        name
        for other in found.values()
        for name, blame in other.blames.items()
        if other is not each
        and blame.firmness >= 0.5
        and blame.symptom
        and blame.symptom.onset
        and each.onset - TOGETHER <= blame.symptom.onset <= each.onset + CLOCK_SLACK
        and not (found[name].blames or found[name].outward)
    ]
    return [name for name in dict.fromkeys([*failed, *named]) if name not in above]


def _kept_working(found: Findings, other: Findings, own: dict[str, float]) -> bool:
    """Whether a service was seen working normally while the other was in trouble."""
    suspect, blame = found.suspect, other.blames[found.name]
    if blame.symptom and blame.symptom.mechanism and not blame.symptom.inward:
        return False  # a fault such as a bad certificate shows only to callers
    logging = bool(suspect.log.last and other.onset and suspect.log.last > other.onset)
    return own[suspect.name] < TROUBLED and (logging or suspect.probed)


def _reach(case: Case, found: dict[str, Findings], own: dict[str, float]) -> dict[str, float]:
    """The strongest chain of calls from the incident's service to each other one."""
    origin = found.get(case.origin)
    if not origin:
        reach = {name: 1.0 if name in case.named or not case.named else 0.6 for name in found}
    else:
        # Where no dependency is declared, being outside the graph says little.
        unconnected = 0.3 if origin.suspect.depends_on or origin.suspect.speaker.callers else 0.5
        reach = dict.fromkeys(found, unconnected) | {name: 0.8 for name in case.named if name in found}
        reach[case.origin] = 1
    waiting = set(found)
    while waiting:
        name = max(sorted(waiting), key=lambda name: reach[name])
        waiting.remove(name)
        caller = found[name]
        if name != case.origin and own[name] < TROUBLED and caller.suspect.log.last:
            unblamed = 0.6  # trouble seldom passes through a service without a trace
        else:
            unblamed = 0.7 if (caller.blames or caller.inward) and not caller.outward else 0.95
        links = dict.fromkeys(caller.may_call, 0.8) | dict.fromkeys(caller.suspect.depends_on, unblamed)
        for other, blame in caller.blames.items():
            links[other] = max(links.get(other, 0), min(1, 0.5 + 0.7 * blame.firmness))
        if caller.provoked_by:
            links[caller.provoked_by] = 1
        for other in waiting & set(links):
            reach[other] = max(reach[other], reach[name] * links[other])
    return reach


def _add_blame(verdict: Verdict, verdicts: dict[str, Verdict], own: dict[str, float]) -> None:
    blamers = [each.found for each in verdicts.values() if verdict.name in each.found.blames]
    blamers.sort(key=lambda each: each.blames[verdict.name].firmness, reverse=True)
    verdict.blamed_by = [each.name for each in blamers]
    for share, blamer in zip((0.55, 0.3), blamers, strict=False):
        blame, name = blamer.blames[verdict.name], blamer.name
        weight = share * blame.firmness * (0.65 if _kept_working(verdict.found, blamer, own) else 1)
        if symptom := blame.symptom:
            since = f", from {clock(symptom.onset)}" if symptom.onset else ""
            verdict.found.add(weight, "blame", f"The log of {name} points at it{since}.", symptom.quoted)
            # A caller is often the only one to see a bad certificate, or to be told of a full disk.
            if not symptom.inward and not verdict.found.mechanism:
                verdict.found.mechanism, verdict.found.mechanism_from_callers = symptom.mechanism, True
        else:
            verdict.found.add(weight, "blame", f"The health check of {name} points at it.")


def _add_circumstances(verdict: Verdict, case: Case, found: dict[str, Findings]) -> None:
    """Changes and history make trouble more suspect. Without trouble they show nothing."""
    each = verdict.found
    if verdict.name in case.named:
        each.add(0.12, "incident", "The incident names it.")
    if each.weight < TROUBLED and (verdict.name != case.origin or each.suspect.sample):
        return
    onsets = [each.onset, *(found[name].onset for name in verdict.blamed_by)]
    began = None if case.logs_miss_window else min(filter(None, onsets), default=None)
    findings.add_change(each, began or case.window.noticed)
    findings.add_history(each, case)


def _add_order(verdicts: dict[str, Verdict], own: dict[str, float]) -> None:
    onsets = sorted(
        (each.found.onset, name)
        for name, each in verdicts.items()
        if each.found.onset and each.reach >= 0.5 and own[name] >= TROUBLED
    )
    if len(onsets) > 1 and (lead := onsets[1][0] - onsets[0][0]).total_seconds() >= 1:
        text = f"Its trouble came first, {span(lead)} before that of {onsets[1][1]}."
        verdicts[onsets[0][1]].found.add(0.15, "order", text)


def _excuse(verdict: Verdict, verdicts: dict[str, Verdict], own: dict[str, float]) -> None:
    each = verdict.found
    excuses = {each.provoked_by: 0.8} if each.provoked_by else {}
    provokes = any(other.found.provoked_by == verdict.name for other in verdicts.values())
    self_made = bool(each.mechanism and each.mechanism.local and each.inward >= 0.5)
    for name in sorted((each.suspect.speaker.calls | {*each.blames, *each.may_call}) & set(verdicts)):
        other = verdicts[name].found
        if provokes and (other.provoked_by or other.blames or other.outward):
            continue  # it caused that service's trouble itself
        later = bool(each.onset and other.onset and other.onset > each.onset + CLOCK_SLACK)
        if blame := each.blames.get(name):
            excuse = 0.8 * min(1, combined([blame.firmness, own[name]]) + 0.1)
            if _kept_working(other, each, own):
                excuse *= 0.15 if each.change or each.inward else 0.6
            elif each.inward and later:
                excuse *= 0.4
            if verdict.name in other.blames and name not in each.suspect.speaker.calls:
                excuse *= 0.5  # each points at the other
        elif name in each.may_call and verdicts[name].blamed_by:
            excuse = min(1, other.weight + 0.25) * 0.75
        elif later or own[name] < TROUBLED:
            continue
        else:
            # Pools and locks back up behind a dependency, but only behind one that is in real trouble.
            backed_up = each.mechanism and own[name] >= SERIOUS
            fits = each.outward or backed_up or not each.inward
            excuse = min(1, own[name] + 0.25) * (0.75 if fits else 0.35)
        excuses[name] = excuse * (0.3 if self_made else 1)
    if excuses:
        culprit = max(excuses, key=lambda name: excuses[name])
        verdict.excuse = excuses[culprit]
        verdict.victim_of = culprit if verdict.excuse >= 0.3 else None
