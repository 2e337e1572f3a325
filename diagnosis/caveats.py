"""What a ranking set aside, and what it could not check."""

from core.errors import listing
from core.text import shorten
from diagnosis.anomalies import TROUBLED
from diagnosis.detectors.logs import coverage
from diagnosis.ranking import Verdict
from diagnosis.snapshot import Snapshot
from diagnosis.window import day_and_clock

RELEVANT = 0.4  # the least reach at which a service's blind spots are worth telling
MAX_NOTES = 8
MAX_NOTE = 400


def of_another_time(snapshot: Snapshot, name: str) -> bool:
    """Whether its log is from another time, though others cover the incident."""
    log = snapshot.services[name].log
    missed = bool(log and log.times and not coverage.overlaps(log.times, snapshot.window))
    return missed and not coverage.logs_miss_incident(snapshot)


def set_aside(snapshot: Snapshot, verdicts: list[Verdict], told: set[str]) -> list[str]:
    """Notes on what looks suspicious and was not counted."""
    notes: list[str] = []
    bystanders: dict[str, list[str]] = {}
    for each in verdicts:
        seen, own = snapshot.services[each.name], [one.text for one in each.anomalies if not one.size]
        notes[:0] = [text for text in own if "reads like instructions" in text]
        current = seen.unwell or not of_another_time(snapshot, each.name)
        if each.reach >= RELEVANT:
            notes += [text for text in own if text not in notes]
        elif each.trouble >= TROUBLED and each.name not in told and current:
            well = seen.probed and seen.status == "operational"
            why = "operational now" if well else "not known to be called by what is failing"
            bystanders.setdefault(why, []).append(each.name)
    for why, names in bystanders.items():
        notes.append(f"{listing(names)} showed trouble too, but {'are' if names[1:] else 'is'} {why}.")
    return _bounded(notes)


def not_checked(snapshot: Snapshot, near: list[Verdict]) -> list[str]:
    if not snapshot.services:
        return ["No services are loaded, so there was nothing to read."]
    services = [snapshot.services[each.name] for each in near]
    window, gaps = coverage.window_for(snapshot), [*snapshot.gaps]
    if window != snapshot.window:
        gaps.append(
            f"No log covers the time in question, so the lines up to {day_and_clock(window.until)} were used. "
            "They may be about something else."
        )
    for seen in sorted(services, key=lambda each: not each.failed):
        gaps += [*seen.gaps, *coverage.gaps(seen, window)]
    if snapshot.over:
        gaps.append("The incident is over, so today's health checks were not used.")
    for what, section in (("log source", "logs"), ("health check", "health"), ("metrics", "metrics")):
        if lacking := [each.name for each in services if section not in each.sources]:
            which = "these services" if len(lacking) == len(services) > 1 else listing(lacking)
            gaps.append(f"No {what} set up for {which}.")
    if services and not any(each.changes for each in services):
        gaps.append("No deploy or other change was reported for the day before, so none was weighed.")
    return _bounded(gaps)


def _bounded(notes: list[str]) -> list[str]:
    more = [f"And {len(notes) - MAX_NOTES} more like these."] if len(notes) > MAX_NOTES else []
    return [shorten(note, MAX_NOTE) for note in notes[:MAX_NOTES]] + more
