"""Log lines and incident ids that an answer gives, and no result does."""

import re
from collections.abc import Iterator

from agent.checking.prose import QUOTED, Passage, clause_before, is_stated
from agent.checking.records import INCIDENT_ID, Records, incident_numbers, words

_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|ERR|FATAL|CRIT(?:ICAL)?|SEVERE|PANIC)\b"
_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z| UTC|[+-]\d\d:?\d\d)?"
_COUNT = r"\d[\d,]{0,9} ?(?:[×x]|times)(?!\w)|(?<!\w)[×x] ?\d[\d,]{0,9}"
_LOG_SHAPED = re.compile(rf"\b{_LEVEL}|^\W?{_TIME}|\blevel=\w|\w(?:Exception|Error):|^panic:")
# A time, level or count. Results often give these in separate fields, so they are not compared.
_HEADER = re.compile(rf"^(?:\W{{0,3}}(?:{_TIME}|{_LEVEL}|{_COUNT})){{1,4}}|(?:{_COUNT})\W{{0,3}}$")
_PLACEHOLDER = re.compile(r"<[\w*]{1,20}>|\{\w{0,20}\}|\b[NX]\b|\[cut\]|\w{0,40}…")
_OF_LOGS = re.compile(
    r"\b(?:log(?:s|ged|ging)?|lines?|errors?|messages?|exceptions?|warnings?|stack ?traces?|patterns?"
    r"|(?:fail|crash|exit|die)\w* with|reports?|reporting|prints?|throw(?:s|ing)?)\b",
    re.IGNORECASE,
)
_WANTED = re.compile(
    r"\b(?:(?:search|look|watch|grep|filter)\w*\b[^.]{0,40}\bfor|say|ask|try|type|run)\b", re.I
)
_COMMAND = re.compile(
    r"\s*(?:[$#] |\w+\(|(?:sudo|kubectl|systemctl|journalctl|docker|helm|grep|tail|curl|psql|redis-cli|seconder"
    r"|git|df|du|ls|cat|openssl|SELECT|SHOW) )"
)
_LOG_BLOCKS = ("", "quote", "text", "txt", "plaintext", "log", "logs", "json")
_EXAMPLE = re.compile(
    r"\b(?:ids?|which)\b.{0,40}\b(?:such as|like|e\.g\.|for example)|\b(?:say|try|ask)\b", re.I
)
_OFFER = re.compile(r"\b(?:ask|try|say|examples?|I can|I understand)\b", re.IGNORECASE)
_TELLS_OF_IT = re.compile(r" (?:is|was|has|had|began|\w+ed|affects|concerns|involves|shows|says)\b|:| \(SEV")


def _candidates(passage: Passage) -> Iterator[tuple[str, bool]]:
    """Each quotation, and whether the words around it present it as something logged."""
    if passage.block is not None:
        lead_in = passage.lead_in
        of_logs = bool(_OF_LOGS.search(lead_in))
        if (
            passage.block in _LOG_BLOCKS
            and (of_logs or not passage.looks_ahead)
            and not _WANTED.search(lead_in)
        ):
            yield passage.text, of_logs and is_stated(lead_in, len(lead_in))
        return
    for match in QUOTED.finditer(passage.text):
        before = Passage(passage.text[: match.start()]).own_words
        around = f"{before}… {Passage(passage.text[match.end() :]).own_words}".strip()
        if is_stated(around, len(before)) and not _WANTED.search(clause_before(around, len(before))):
            # Two words in quotation marks are more often a turn of phrase.
            reach = 200 if len(words(match[0])) > 2 else 20
            introduced = _OF_LOGS.search(around, max(len(before) - reach, 0), len(before) + reach) or (
                not words(before) and _OF_LOGS.search(passage.lead_in)
            )
            yield match[0][1:-1], bool(introduced) and not passage.looks_ahead


def unseen_lines(passage: Passage, records: Records) -> Iterator[str]:
    for quotation, introduced in _candidates(passage):
        shaped = _LOG_SHAPED.search(quotation)
        message = words(_PLACEHOLDER.sub(" ", _HEADER.sub("", quotation.strip())))
        is_phrase = len(message) >= 2 and " " in quotation.strip()
        if (
            (shaped or introduced)
            and is_phrase
            and not _COMMAND.match(quotation)
            and not records.holds(message)
        ):
            yield quotation.strip()


def unseen_incidents(passage: Passage, records: Records) -> Iterator[str]:
    for match in INCIDENT_ID.finditer(passage.text):
        before = passage.text[: match.start()]
        if int(match[1]) in records.incidents or _EXAMPLE.search(before) or _OFFER.search(passage.lead_in):
            continue
        # An id that a person gave may be asked about or looked up. Only a result can tell anything of it.
        was_given = int(match[1]) in incident_numbers(" ".join(records.told))
        if not was_given or (
            is_stated(passage.text, match.start()) and _TELLS_OF_IT.match(passage.text, match.end())
        ):
            yield match[0].upper()
