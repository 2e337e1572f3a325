"""What a message names: services, incidents, and the text that it only quotes."""

import re
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from agent.investigator.reading.vocabulary import WORDS, meanings_of
from incidents.models import incident_id, incident_number

# Placeholders in `Message.plain`. The rest of it is lower case, so no message can forge one.
SERVICE, INCIDENT, QUOTED = "SERVICE", "INCIDENT", "QUOTED"
MAX_READ = 1000
MAX_NAME_WORDS = 4

_QUOTED = re.compile(
    r"```(.*?)(?:```|\Z)|`([^`]*)`|[\"“„«](.*?)(?:[\"”“»]|\Z)|(?<!\w)'(.+?)'(?!\w)|^ *>([^\n]*)",
    re.DOTALL | re.MULTILINE,
)
_INCIDENT = re.compile(
    r"(?:(?<![\w-])(?:incident (?=inc))?inc(?:ident)?(?: number| no\.)?[ #_–-]*"
    r"|(?<!proposal )(?<!approve )(?<!sign )(?<!reject )#)0*([1-9]\d{0,8})\b"
)
_WORD = re.compile(r"\w(?:[\w.-]*\w)?")
_NUMBERS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_SPELLINGS = {
    r"\b(do|does|did|is|are|was|were|should|would|could|has|have)n'?t\b": r"\1 not",
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"\bwon't\b": "will not",
    r"\b(look|go|do|happen|work|runn|fail|break|throw|say|logg)in\b": r"\1ing",
    r"(?<= )(?:-n|--tail)[ =]?(\d+)\b": r"last \1",
    r"\b(what|who|how|where|that|there)s\b|'(s|re|ve)\b": r"\1",
    r"\bi'?m\b": "i am",
    r"\b(\w+day|last night)s\b": r"\1",
    r"(?<=call) out\b": "",
    r"'ll\b|(?<=^i)ll\b": " will",
    r"'d\b": " would",
    r"\b(re|on|run|play|time)[ -](start|boot|call|book|out)": r"\1\2",
    r"\b(?!does)(\w{3,}s|\w+thing) that (?=\w)": r"\1 ",
    r"^no (?=.*\?$)": "any ",
    r"\btim(ing|ed) out\b": "timeouts",
    r"\broll(ed|ing)?( SERVICE| it| that| this)?[ -]back\b": r"rollback\1\2",
    r"\b(?:get|put|take|move)( SERVICE| it) back (?:on|to)+ (?=(?:version )?v?\d)": r"rollback\1 to ",
    r"\b(?:bump|take|set|increase)( SERVICE| it)(?= (?:\w+ )?to \d+ (?:replica|pod|instance))": r"scale\1",
    r"\b(close|shut|back)( SERVICE| INCIDENT| it| that| this| (?:the|that|this) alerts?) (out|up)\b": r"\1 \3\2",
    r"\b(?:vs\.?|versus|compared (?:to|with)) (?=.*\bago\b)": "since ",
}
_ABBREVIATIONS = """pls=please plz=please rn=now u=you ur=your r=are wat=what wats=what wut=what wht=what ppl=people
    abt=about svc=service svcs=services smth=something sth=something any1=anyone b4=before bc=because cuz=because
    yday=yesterday tmrw=tomorrow thru=through teh=the whens=when whys=why ive=i weve=we"""
_SHORTHAND = dict(pair.split("=") for pair in _ABBREVIATIONS.split())
_SHORTHAND |= {word: str(number) for number, word in enumerate(_NUMBERS, 2)}
_BEFORE_A_NAME = {
    "of",
    "for",
    "on",
    "in",
    "to",
    "from",
    "is",
    "was",
    "did",
    "does",
    "has",
    "back",
    "with",
    "about",
}
_DONE_TO_A_SERVICE = {
    "restart",
    "rollback",
    "scale",
    "silence",
    "investigate",
    "fix",
    "owner",
    "change",
    "deploy",
    "how",
}
_OF_A_SERVICE = {
    "logs",
    "status",
    "runbook",
    "error",
    "warning",
    "alert",
    "latency",
    "version",
    "well",
    "bad",
    "incidents",
}
# A slip of the finger is mended only towards a long word, which has few neighbours.
_MENDABLE = [word for word in WORDS if len(word) > 5 and "_" not in word]


@dataclass(frozen=True)
class Message:
    plain: str
    services: list[str]
    incidents: list[str]
    quotes: list[str]
    values: dict[str, str] = field(default_factory=dict)  # what each other placeholder stood for


def read(text: str, services: list[str]) -> Message:
    quotes = []

    def unquote(found: re.Match[str]) -> str:
        inner = found[found.lastindex or 0].strip()
        if inner.lower() in services or (incident_number(inner) and not inner.isdigit()):
            return inner
        quotes.append(inner)
        return "\0"

    text = text[:MAX_READ].replace("\0", " ").replace("’", "'").replace("‘", "'")
    plain = _QUOTED.sub(unquote, text).lower().replace("\0", QUOTED).replace("*", "")
    plain = re.sub(r"[^\S\n]+", " ", plain).strip()
    incidents = [incident_id(int(number)) for number in _INCIDENT.findall(plain)]
    plain, named = _mark_services(_INCIDENT.sub(INCIDENT, plain), services)
    plain = _WORD.sub(lambda word: _SHORTHAND.get(word[0], word[0]), plain)
    for pattern, spelling in _SPELLINGS.items():
        plain = re.sub(pattern, spelling, plain)
    return Message(plain, list(dict.fromkeys(named)), list(dict.fromkeys(incidents)), quotes)


def _joined(name: str) -> str:
    return re.sub(r"[ ._-]", "", name)


def _mark_services(plain: str, services: list[str]) -> tuple[str, list[str]]:
    """`order db` is `order-db`. A service called `search` or `status` is taken for a word where it must be one."""
    known = {_joined(name): name for name in services} | {name: name for name in services}
    words, found, place = list(_WORD.finditer(plain)), [], 0
    while place < len(words):
        start, step = words[place].start(), 1
        for length in range(min(MAX_NAME_WORDS, len(words) - place), 0, -1):
            end = words[place + length - 1].end()
            if name := known.get(plain[start:end]) or known.get(_joined(plain[start:end])):
                found.append((start, end, name))
                step = length
                break
        place += step
    if sure := [each for each in found if meanings_of(each[2]) is None]:
        found = [each for each in found if each in sure or _is_one_more(plain, *each[:2])]
    else:
        found = [each for each in found if _stands_as_name(plain, *each[:2])][-1:]
    for start, end, _ in reversed(found):
        plain = plain[:start] + SERVICE + plain[end:]
    return plain, [name for _, _, name in found]


def _is_one_more(plain: str, start: int, end: int) -> bool:
    is_joined = plain[:start].endswith((" and ", " or ", " of ", " in ", " on ", " to "))
    is_last = is_joined and re.match(r"\W*$| and ", plain[end:])
    return bool(is_last or re.match(r" (service|thing|incident|outage|issue|related)\b", plain[end:]))


def _stands_as_name(plain: str, start: int, end: int) -> bool:
    """By the words on either side of it."""
    before = ["", *(word for word in _WORD.findall(plain[:start]) if word != "the")][-1]
    after = [*_WORD.findall(plain[end:]), ""][0]
    return bool(
        before in _BEFORE_A_NAME
        or (meanings_of(before) or set()) & _DONE_TO_A_SERVICE
        or after in ("service", "thing", "restart", "is")
        or (meanings_of(after) or set()) & _OF_A_SERVICE
    )


def mend(message: Message, services: list[str]) -> Message:
    """Mends slips, and takes "the db" for the only service whose name ends so. Never for an order."""
    named: list[str] = []
    exact = iter(message.services)

    def mended(found: re.Match[str]) -> str:
        word: str = found[0]
        if word == SERVICE:
            named.append(next(exact, ""))
        if not word.islower() or meanings_of(word) is not None:
            return word
        ending = word.replace("database", "db")
        close = [name for name in services if re.split(r"[._-]", name)[-1] == ending]
        if len(word) > 4 and not close and not re.search(r"\d", word):
            close = get_close_matches(word, services, n=2, cutoff=0.87)
        if len(close) == 1:
            named.append(close[0])
            return SERVICE
        return next((each for each in _MENDABLE if _is_a_slip(word, each)), word)

    plain = _WORD.sub(mended, message.plain)
    return replace(message, plain=plain, services=list(dict.fromkeys(filter(None, [*named, *exact]))))


def _is_a_slip(typed: str, word: str) -> bool:
    """Two letters are swapped, or one is missing. Adding or changing one too often makes another word."""
    inside = range(1, len(word) - 1)
    return abs(len(typed) - len(word)) < 2 and any(
        typed in (word[:n] + word[n + 1 :], word[:n] + word[n + 1] + word[n] + word[n + 2 :]) for n in inside
    )
