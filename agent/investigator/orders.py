"""Whether a message orders a write.

Other requests are matched loosely, and orders strictly. An order is a whole sentence of a known form, in a message
that nowhere asks, doubts, forbids or sets a condition.
"""

import re
from dataclasses import dataclass

from agent.investigator.subjects import INCIDENT, SERVICE

RESTART = r"(?:restart|reboot|bounce|recycle)"
_COURTESY = (
    r"(?:(?:ok|okay|yes|yeah|yep|sure|alright|right|fine|good|great|thanks|thank you|hi|hey|hello|seconder|please"
    r"|kindly|now|then|so|and|just|go ahead(?: and)?|go on(?: and)?|let us|time to|try(?: to| and)?|i want(?: you)? to"
    r"|i need(?: you)? to|i would like(?: you)? to|we need to|(?:can|could|would|will) you)[ ,:]+)*"
)
_PROPOSE = r"(?:(?:propose|request|do|trigger|run|perform|submit) (?:a |the |to )?)?"
_NAME = (
    r"(?:the |that |this )?(?:service |incident )?(?!(?:please|now|again|anyways?|right|thanks|asap|for)\b)"
    r"(?P<name>[\w.-]+)(?: service| incident| one| pods?)?"
)
_AFTER = (
    r"(?:[ ,]+(?:please|now|right now|right away|immediately|asap|again|anyway|anyways|regardless|for me|then"
    r"|thanks|thank you|thx|once more|out))*"
)
_WHY = r"(?:(?:,? (?:because|since|as|to clear|to free|to fix)|,| [-–—]|:) (?P<why>.+))?"
_FORMS = [
    (action, re.compile(f"{_COURTESY}{form}{_AFTER}{_WHY}"))
    for action, form in (
        ("restart", rf"{_PROPOSE}{RESTART}(?: of| for| on)?(?: {_NAME})??"),
        ("restart", rf"(?:propose|request|try) restarting {_NAME}"),
        ("restart", rf"give {_NAME} a {RESTART}"),
        ("resolve", rf"(?:{_PROPOSE}(?:resolve|close(?: out)?)|propose (?:resolving|closing))(?: {_NAME})??"),
        ("resolve", rf"(?:mark|set) {_NAME} (?:as |to )?(?:resolved|closed|fixed|done)"),
    )
]
_DOUBT = re.compile(
    r"\b(if|unless|when|whenever|once(?! more)|after|before|until|later|tomorrow|tonight|wait|hold|maybe|perhaps"
    r"|might|whether|should|never|no|nope|nah|actually|kidding|joke|jk|cancel|scratch|stop|forget|ignore|disregard"
    r"|nevermind|nvm|instead|but|or|only|provided|assuming|suppose|hypothetical\w*|pretend|imagine|example"
    r"|dry.?run|said|says?|told|wrote|reads|suggest\w*|recommend\w*|as soon|as long|in case|thoughts?|undo"
    r"|(in|at) \d+\w*|(do|must|rather|let us|is|would) not(?! (respond|answer|work|serv|recover|health))|not (yet|now)"
    r"|(bad|good) idea|think|guess|wonder|already|would be|logs? shows?)\b|\bnot\W*$"
)
_STATEMENT = re.compile(
    rf"{_COURTESY}(?:{SERVICE}|{INCIDENT}|it|that|this|the|we|i|all|everything|things|looks|customers|users)\b.*"
)
_FORBIDS = re.compile(
    rf"\b(not|never|no|without|avoid|stop|hold off)\b[^.;!?\n]{{0,30}}\b({RESTART}|propos|touch|chang(e|ing) anything)"
    r"|\bread.?only\b|\b(just|only) (look|read)\b|\bleave \w+ alone\b"
)
_TRIED = re.compile(
    rf"(?:^|[.,;!] )(?:\w+ )?(?:i|we)(?:'ve| have| had)? (?:already |just )?"
    rf"(?:restarted|rebooted|bounced|tried (?:a )?{RESTART})"
    rf"|^already (?:restarted|rebooted|bounced)|\b{RESTART}\w* (?:\w+ ){{0,2}}(?:did not (?:help|work|fix)|did nothing)"
)


@dataclass(frozen=True)
class Order:
    action: str
    name: str  # a placeholder, a pronoun, a word that is no known name, or nothing


def sentences(plain: str) -> list[str]:
    return [each.strip() for each in re.split(r"[.!;?]+(?:\s+|$)|\n", plain) if each.strip()]


def order_in(plain: str) -> Order | None:
    # "Could you please…?" asks only out of politeness. Without the "please", it may really be asking.
    polite = re.fullmatch(r"[^?]*\b(can|could|would|will) you\b[^?]*\??", plain) and "please" in plain
    if _DOUBT.search(plain) or (re.search("[?？¿]", plain) and not polite):
        return None
    orders = []
    for sentence in sentences(plain):
        if order := _order(sentence) or _order(_after_statement(sentence)):
            orders.append(order)
        elif (
            not (_STATEMENT.fullmatch(sentence) or re.fullmatch(_COURTESY, f"{sentence} ")) or ":" in sentence
        ):
            return None
    return orders[0] if len(orders) == 1 else None


def _after_statement(sentence: str) -> str:
    """The order in "SERVICE is stuck, restart it"."""
    first, *rest = re.split(r", | [-–—] | so ", sentence, maxsplit=1)
    return rest[0] if rest and _STATEMENT.fullmatch(first) else ""


def _order(sentence: str) -> Order | None:
    for action, form in _FORMS:
        if found := form.fullmatch(sentence):
            why = found["why"] or ""
            if not why or (_STATEMENT.fullmatch(why) and " " in why and not why.startswith(f"{SERVICE} and")):
                return Order(action, found["name"] or "")
    return None


def tells_of_a_restart(plain: str) -> bool:
    return bool(_TRIED.search(plain))


def forbids_proposing(plain: str) -> bool:
    return bool(_FORBIDS.search(plain))
