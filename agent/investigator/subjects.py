"""What a message is about: the services and incidents that it names, and the text that it only quotes."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from incidents.models import incident_id, incident_number

# Placeholders in `Message.plain`. The rest of it is lower case, so no message can forge one.
SERVICE, INCIDENT, QUOTED = "SERVICE", "INCIDENT", "QUOTED"
MAX_READ = 4000
MAX_NAME_WORDS = 4

_QUOTED = re.compile(
    r"```(.*?)(?:```|\Z)|`([^`]*)`|[\"“„«](.*?)(?:[\"”“»]|\Z)|(?<!\w)'(.+?)'(?!\w)|^ *>([^\n]*)",
    re.DOTALL | re.MULTILINE,
)
_INCIDENT = re.compile(
    r"(?:(?<![\w-])inc(?:ident)?(?: number| no\.)?[ #_–-]*|(?<!proposal )#)0*([1-9]\d{0,8})\b"
)
_WORD = re.compile(r"\w(?:[\w.-]*\w)?")
_SPELLINGS = {
    r"\b(what|who|how|where|that|it|there)'?s\b(?<!\bits)": r"\1 is",
    r"\b(do|does|did|is|are|was|should|would|could|must|has|have)n'?t\b": r"\1 not",
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"\bwon't\b": "will not",
    r"\blet'?s\b": "let us",
    r"\bi'd\b": "i would",
    r"\b(pls|plz)\b": "please",
    r"\bu\b": "you",
    r"\bre-(start|boot)": r"re\1",
    r"\bon[ -]call\b": "oncall",
    r"\b(run|play)[ -]book": r"\1book",
    r"'s\b": "",
}

# The words that requests are made of. Any other word, in a name's place, is taken for a name.
KEYWORDS = re.findall(
    r"\w+",
    """investigate diagnose troubleshoot status health healthy incident incidents runbook runbooks playbook
    changes changed deploys deployed deployment errors warnings broken restart restarting resolve metrics
    services depends dependencies affect impact oncall notes""",
)
ORDINARY = frozenset(KEYWORDS) | frozenset(
    re.findall(
        r"[\w-]+",
        """a about active affected again alert alerts all an and any anybody anyone anything are as at back bad be
        been before being can cause causing change check close closed could current currently day days degraded
        deploy detail details did do does doing down duty each else error everything exactly failing failure
        failures far few fine fire first fix for from further going gone happened happening has have he help her
        here him his hour hours how i if in into is issue issues it its just last lately latest line lines log
        logs look me minute minutes moment more morning most much my new newest next night no not note now of ok
        okay old on once one open or other our out outage over past please pod pods problem problems prod
        production quickly really recent recently resolved restarted right running safe same search service sev1
        sev2 sev3 she shift should show slow so some someone something state still stuff system systems team tell
        than thanks that the their them then there these they thing things this those time to today tomorrow
        tonight too unhealthy unresolved up us warning was we week weekend well were what when where which who
        whole why will with work worked working worst would wrong yesterday yet you your""",
    )
)


@dataclass(frozen=True)
class Message:
    plain: str
    services: list[str]
    incidents: list[str]
    quotes: list[str]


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
    if sure := [each for each in found if each[2] not in ORDINARY]:
        found = sure
    else:
        found = [each for each in found if _stands_as_name(plain, *each[:2])][-1:]
    for start, end, _ in reversed(found):
        plain = plain[:start] + SERVICE + plain[end:]
    return plain, [name for _, _, name in found]


def _stands_as_name(plain: str, start: int, end: int) -> bool:
    before = r"\b(of|for|on|to|from|is|restart\w*|investigate|fix|with|about)( the)? $"
    return bool(
        re.search(before, plain[:start]) or re.match(r" (service|logs?|status|runbook)\b", plain[end:])
    )


def correct_typos(message: Message, services: list[str]) -> Message:
    """Good enough for a read, and never used for an order."""
    named = list(message.services)

    def corrected(found: re.Match[str]) -> str:
        word: str = found[0]
        if len(word) < 5 or word in ORDINARY or not word.islower():
            return word
        if close := get_close_matches(
            word, [each for each in KEYWORDS if each[0] == word[0]], n=1, cutoff=0.82
        ):
            return str(close[0])
        close = get_close_matches(word, services, n=2, cutoff=0.85)
        if len(close) != 1 or message.services or re.findall(r"\d", word) != re.findall(r"\d", close[0]):
            return word
        named.append(close[0])
        return SERVICE

    return Message(_WORD.sub(corrected, message.plain), named, message.incidents, message.quotes)
