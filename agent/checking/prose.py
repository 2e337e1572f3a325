"""Takes an answer's Markdown apart, and tells what it states from what it asks, plans, denies or passes on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from agent.checking.citations import CITATION

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
QUOTED = re.compile(r'`([^`]+)`|"([^"]+)"|“([^“”]+)”|(?<!\w)\'([^\']+)\'(?!\w)')
# Bounded, so that the work stays linear in an answer that never ends a sentence.
_SENTENCE = re.compile(
    r'(?:`[^`]{1,600}`|"[^"]{1,600}"|“[^”]{1,600}”|\be\.g\.|[^.!?]|[.!?](?=\S)){1,600}[.!?]*'
)
_CLAUSE_BREAK = re.compile(
    r"[;,:()]\s|\s[—–-]\s|—|\s(?:but|so|because|although|though|however|and(?= [Ii]\b))\s"
)

_DENIES = (
    r"no|not|never|nothing|none|neither|nor|without|cannot|unable|unclear|unknown|wrong\w*|mistake\w*|\w+n't"
)
_SUPPOSES = r"if|unless|whether|until|assuming|suppose|provided|in case|as soon as|make sure|ensure"
_DOUBTS = (
    r"may|might|could|would|should|will|must|\w+'ll|perhaps|maybe|possibl[ey]|probably|likely|seems?|appears?"
)
_ASKS = r"(?<!can )(?<!health )(?:check|verify|confirm)|let me|looks like|suggests?|suggesting|suspect"
_WITHHOLDS = re.compile(rf"\b(?:{_DENIES}|{_SUPPOSES}|{_DOUBTS}|{_ASKS})\b", re.IGNORECASE)
_PASSES_ON = re.compile(
    r"\b(?:according to|you(?:'ve| have)? (?:said|say|mention(?:ed)?|wrote|told|noted|report(?:ed)?)"
    r"|claims?|claimed|wrote|I (?:\w+ )?said"
    r"|(?:note|message|text|line|runbook|skill)s?\b[^.]{0,60}\b(?:says?|reads?|tells?))\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"\W*(?:has|have|had|was|were|is|are|did|do|does|can|shall|wh\w+|how)\b", re.IGNORECASE
)
_FUTURE_LIST = re.compile(
    r"\b(?:next|plan|recommend\w*|suggest\w*|options?|criteria|expect\w*|verif\w+|checklist|to.?do|draft|template"
    r"|once|when|after|before|if|will|would|should|can|could|examples?|try)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Passage:
    """A sentence, or a line of a block."""

    text: str
    lead_in: str = ""  # the heading or sentence that introduces its list or block
    block: str | None = None  # "quote", or a code block's language, which may be blank

    @property
    def looks_ahead(self) -> bool:
        return bool(_FUTURE_LIST.search(self.lead_in))

    @property
    def own_words(self) -> str:
        """Without quotations. One word in quotation marks is a name, and stays."""

        def blank(match: re.Match[str]) -> str:
            return "…" if " " in match[0] else match[0][1:-1]

        return QUOTED.sub(blank, self.text)


def clause_before(text: str, position: int) -> str:
    starts = (found.end() for found in _CLAUSE_BREAK.finditer(text) if found.end() <= position)
    return text[max(starts, default=0) : position]


def is_stated(text: str, position: int) -> bool:
    """Whether a sentence puts forward, as a fact and as its own, what begins at `position`."""
    clause = clause_before(text, position)
    in_last_clause = not _CLAUSE_BREAK.search(text, position)
    if text.endswith("?") and (in_last_clause or _QUESTION.match(clause)):
        return False
    # In "as you said, I restarted it" the speaker is the agent again.
    is_own_again = re.search(
        r"(?:,|\band|\bso) (?:i|we)\b", text[max(position - 5, 0) : position + 3], re.IGNORECASE
    )
    return not (_WITHHOLDS.search(clause) or (_PASSES_ON.search(text, 0, position) and not is_own_again))


def _plain(inline: Token) -> str:
    shapes = {"text": "{}", "code_inline": "`{}`", "softbreak": "\n", "hardbreak": "\n"}
    text = "".join(shapes.get(child.type, "").format(child.content) for child in inline.children or [])
    return CITATION.sub("", text).replace("’", "'")


def passages(markdown: str) -> Iterator[Passage]:
    heading = lead_in = ""
    quoting = 0
    tokens = _PARSER.parse(markdown)
    for index, token in enumerate(tokens):
        quoting += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        if token.type in ("fence", "code_block"):
            yield from (Passage(line, lead_in, token.info.strip()) for line in token.content.splitlines())
        elif token.type == "inline" and quoting:
            yield from (Passage(line, lead_in, "quote") for line in _plain(token).splitlines())
        elif token.type == "inline":
            found = [one.strip() for line in _plain(token).splitlines() for one in _SENTENCE.findall(line)]
            nested = token.level > 1
            yield from (Passage(sentence, lead_in if nested else heading) for sentence in found if sentence)
            if tokens[index - 1].type == "heading_open":
                heading = lead_in = " ".join(found)
            elif found and (not nested or found[-1].endswith(":")):
                lead_in = found[-1]
