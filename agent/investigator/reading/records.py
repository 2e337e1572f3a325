"""What a message names by the words of the records: people, teams, alerts, changes, and incidents by their titles."""

import re
from dataclasses import replace

from agent.investigator.reading.subjects import INCIDENT, SERVICE, Message
from agent.investigator.reading.vocabulary import meanings_of, words_of
from agent.investigator.request import Installation

PERSON, TEAM, SUMMARY = "PERSON", "TEAM", "SUMMARY"
_WORD = re.compile(r"\w+")
_KINDS = ("incident", "outage", "one", "thing", "issue")
_DESCRIBED = re.compile(r"\bthe (?:((?:[a-z\d]+ ){1,3})(?:incident|outage|one)|(sev) ?(\d)(?: incident)?)\b")


def placed(message: Message, known: Installation) -> Message:
    """With placeholders for them. Never for an order."""
    message = _by_title(_described(_by_alert(message, known), known), known)
    team, plain = _team(message.plain, known)
    person, plain = _person(plain, known)
    summary, plain = _of_a_change(plain, known)
    values = {name: value for name, value in ((TEAM, team), (PERSON, person), (SUMMARY, summary)) if value}
    return replace(message, plain=plain, values=values)


def is_called(name: str | None, person: str) -> bool:
    """Whether `person`, as it was typed, is this name or a part of it."""
    return set(_WORD.findall(person)) <= set(_WORD.findall((name or "").lower()))


def _person(plain: str, known: Installation) -> tuple[str, str]:
    """Only the first. A name that is also a word is taken for the word."""
    names = {each.lower() for name in known.people for each in (name, *re.split(r"[ .]", name.split("@")[0]))}
    for name in sorted((name for name in names if len(name) > 2 and name in plain), key=len, reverse=True):
        marked = re.sub(rf"(?<![\w.-])@?{re.escape(name)}s?(?![\w-])", PERSON, plain)
        if marked != plain and words_of(name).unknown:
            return name, marked
    return "", plain


def _team(plain: str, known: Installation) -> tuple[str, str]:
    """Teams have everyday names, so it takes the word "team" or a question about people."""
    maybe = "?" if words_of(plain).meanings & {"oncall", "reach", "owner", "services"} else ""
    for team in known.teams:
        name = re.escape(team.lower())
        marked = re.sub(rf"\b(?:team {name}|{name}(?: team){maybe})\b", TEAM, plain)
        if marked != plain and (meanings_of(team.lower()) is None or "team" in plain):
            return team, marked
    return "", plain


def mentions(summary: str, words: str) -> bool:
    return {*map(_stem, _WORD.findall(words))} <= {*map(_stem, _WORD.findall(summary.lower()))}


def _of_a_change(plain: str, known: Installation) -> tuple[str, str]:
    """In a question about changes, the words that only a change's summary explains."""
    words = words_of(plain)
    run = " ".join(words.unknown)
    if not (words.meanings & {"change", "deploy", "config"} and re.fullmatch(r"[a-z][a-z ]{3,}", run)):
        return "", plain
    if not any(mentions(summary, run) for summary in known.summaries):
        return "", plain
    return run, re.sub(rf"\b{run}\b", SUMMARY, plain)


def _with_incident(message: Message, plain: str, id_: str) -> Message:
    return replace(message, plain=plain, incidents=list(dict.fromkeys([*message.incidents, id_])))


def _by_alert(message: Message, known: Installation) -> Message:
    for name, ids in known.alerts.items():
        plain = re.sub(rf"\b{re.escape(name.lower())}\b( alert)?", f"{INCIDENT} alert", message.plain)
        if plain != message.plain and len(ids) == 1 and words_of(name.lower()).unknown:
            return _with_incident(message, plain, ids[0])
    return message


def _described(message: Message, known: Installation) -> Message:
    """ "The SEV1" and "the latency incident", where only one open incident is that."""
    if found := _DESCRIBED.search(message.plain):
        wanted = set((found[1] or f"sev{found[3]}").split())
        fitting = [
            id_ for id_, said in known.unresolved.items() if wanted <= set(_WORD.findall(said.lower()))
        ]
        if len(fitting) == 1:
            return _with_incident(message, message.plain.replace(found[0], INCIDENT, 1), fitting[0])
    return message


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|s|ures?)$", "", word)


def _quoted_title(message: Message, title: str, service: str) -> tuple[int, int] | None:
    """Where a run of the title's words stands. It takes two, or one and "incident"; one must mean nothing else."""
    stems = {_stem(word) for word in _WORD.findall(f"{title} {title.replace(' out', 'out')}".lower())}
    stems |= {SERVICE} if message.services == [service] else set()
    runs: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(message.plain):
        if _stem(word[0]) in stems or (runs[-1] and word[0] in _KINDS):
            runs[-1].append(word)
        else:
            runs.append([])
    for run in runs:
        telling = [word for word in run if word[0] in _KINDS or meanings_of(word[0]) != frozenset()]
        if len(telling) > 1 and any(meanings_of(word[0]) is None for word in run):
            return telling[0].start(), telling[-1].end()
    return None


def _by_title(message: Message, known: Installation) -> Message:
    """Where only one incident fits, or only one that is open."""
    if message.incidents or not words_of(message.plain).unknown:
        return message
    fitting = {
        id_: span
        for id_, (title, service) in known.titles.items()
        if message.services in ([], [service]) and (span := _quoted_title(message, title, service))
    }
    fitting = {id_: span for id_, span in fitting.items() if id_ in known.unresolved} or fitting
    if len(fitting) != 1:
        return message
    [(id_, (start, end))] = fitting.items()
    plain = message.plain[:start] + INCIDENT + message.plain[end:]
    return _with_incident(replace(message, services=message.services if SERVICE in plain else []), plain, id_)
