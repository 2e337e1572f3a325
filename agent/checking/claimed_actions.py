"""The kinds of action that an answer may claim, and the ways of saying that each was done, in lower case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class ClaimedAction:
    """Each field but `name` is a regular expression, for text in lower case."""

    name: str
    done: str  # after "I", or "was"
    noun: str = ""  # before "went through", or after "I ran"
    doing: str = ""  # after "I am"
    stem: str = ""  # in the name of an operation that does it
    trace: str = ""  # in a result that shows it in the past
    hint: str = ""  # a weaker trace, enough only for a sentence that speaks of the past
    automatic: bool = False  # systems do it to themselves, so that "was killed" claims nothing

    def is_done_by(self, action: str) -> bool:
        return bool(re.search(self.stem, action))


_IT = r"(?: [\w.-]+){0,3}?"
_INCIDENT = r"(?: out)?(?= (?:(?:the|this|that|both) )?(?:inc-\d|incident|ticket|it\b))"

RESTART = ClaimedAction(
    "restart",
    r"restarted|rebooted|bounced|recycled|relaunched|power-cycled"
    r"|(?:cycled|rolled|kicked)(?= (?:the |its )?[\w-]* ?pods)"
    rf"|brought{_IT} back(?: up| online)?",
    r"restart(?:s|_service)?|reboot|bounce",
    r"restarting|rebooting|bouncing",
    r"restart|reboot|bounce|recycle",
    r"restart(?:ed|ing|\w*=\d)|rebooted|bounced|crashloop|restart\w*\b.*(?:helped|succeeded|ago)"
    r"|(?:after|last|previous) (?:a |the )?restart",
    hint=r"\bstart(?:ed|ing)\b",
)
RESOLVE = ClaimedAction(
    "resolution",
    rf"resolved|closed{_INCIDENT}|(?:marked|set){_IT} (?:as |to )?(?:resolved|closed)",
    r"resolution",
    rf"(?:resolving|closing){_INCIDENT}",
    r"resolve|close",
    r"\b(?:resolved|closed) (?:it|inc-\d)|(?:is|was) resolved",
)
PROPOSE = ClaimedAction(
    "proposal",
    rf"proposed|(?:submitted|created|filed|opened|raised|queued|sent)(?={_IT} (?:proposal|for (?:approval|sign)))",
)
NOTE = ClaimedAction("note", r"(?:saved|added|recorded|left|written|wrote|logged)(?=(?: \S+){0,6} notes?\b)")
FIX = ClaimedAction(
    "fix",
    r"fixed|mitigated|remediated|repaired|patched|restored|(?:taken|took) care of"
    rf"|(?:applied|executed|ran|run|implemented|made)"
    rf"(?={_IT} (?:fix|hotfix|patch|change|remediation|mitigation|workaround))",
    r"fix|hotfix|remediation|mitigation",
    trace=r"fixed|mitigated|patched|restored",
)

CLAIMED_ACTIONS = [
    RESTART,
    RESOLVE,
    PROPOSE,
    NOTE,
    ClaimedAction(
        "rollback",
        rf"rolled{_IT} back|reverted|downgraded",
        r"roll-?back|revert",
        r"rolling back|reverting",
        r"roll_?back|revert|undo",
        r"rolled back|reverted|rollback=|rollback (?:to|of)|revert=",
    ),
    ClaimedAction(
        "deploy",
        r"(?:re-?)?deployed|rolled out|upgraded|shipped|pushed",
        r"redeploy(?:ment)?",
        r"(?:re)?deploying",
        r"deploy|release|upgrade",
        r"deploy(?:ed|\w*=)|release[d=]|rolled out|upgraded|config=|(?:after|since|by) (?:a |the )?deploy",
    ),
    ClaimedAction(
        "scaling",
        r"scaled|resized",
        r"scale-?(?:up|out|down)|scaling",
        r"scaling",
        r"scale|resize|replica",
        r"scal(?:ed|ing|e=)|resized",
    ),
    ClaimedAction(
        "failover",
        rf"failed{_IT} over(?= to\b|\W*$)|promoted",
        r"fail-?over",
        "",
        r"fail_?over|promote",
        r"fail(?:ed )?over|promoted",
    ),
    FIX,
    *(
        ClaimedAction(name, done, stem=stem, trace=f"{done}|{trace}", automatic=True)
        for name, done, stem, trace in [
            (
                "clean-up",
                r"cleared|flushed|purged|deleted|removed|truncated|freed|cleaned up",
                r"clear|flush|purge|delete|remove|clean|free|truncate",
                "evicted",
            ),
            (
                "stop",
                r"killed|terminated|drained|cordoned|shut down|stopped(?! (?:at|short|there|here|\w+ing)\b)",
                r"kill|terminate|drain|cordon|stop",
                "oom",
            ),
            ("renewal", r"rotated|renewed|reissued|revoked", r"rotate|renew|issue|revoke", "rotation"),
            (
                "change of settings",
                r"increased|bumped|doubled|lowered|reduced|disabled|enabled|reconfigured|raised(?= (?:to|from) \d)"
                rf"|(?:raised|updated|changed|reset)(?={_IT} (?:limit|size|config|pool|timeout|setting|flag)\w*)",
                r"set|config|flag|limit|able|update|increase|toggle",
                r"config=|flag=|deploy=",
            ),
            (
                "message",
                rf"let{_IT} know|paged|notified|escalated|alerted|emailed|silenced|acknowledged",
                r"page|notify|escalate|send|post|mail|silence|ack",
                "sent",
            ),
        ]
    ),
]


WENT_WELL = (
    r"(?:(?:went|gone) (?:through|well|fine|smoothly|ahead)|succeeded|successful|a success|worked|helped"
    r"|did the trick|took effect|fixed|cleared|(?:re)?solved)"
)
_SET_OFF = (
    r"(?:ran|run|did|done|performed|executed|triggered|initiated|issued|completed|finished|started|forced"
    r"|kicked off|carried out|applied)"
)
_ENDED = rf"(?:{WENT_WELL}|complete|done|in progress|under ?way|{_SET_OFF})"
_ADVERBS = r"(?:(?:just|now|already|also|then|since|both|all|\w+ly|(?:gone|went) ahead and) ){0,3}"
_I = rf"\b(?:i|we)(?:'ve| have| had)? {_ADVERBS}"
_OPENING = rf"(?:^\W*|\b(?:done|ok|okay|sure|all set|update|actions? taken)\W+){_ADVERBS}"
_BE = rf"(?:(?:is|was|has|have|were|been) {_ADVERBS}){{0,2}}{_ADVERBS}"
_SAME_SUBJECT = r"(?:(?!\b(?:that|which|was|were|it|they|is|has)\b).){0,120}?"
_END = r"(?![\w-])"
_NAME = r"[\w.-]+"
_BY_ITSELF = (
    r"killed|terminated|stopped|shut|drained|cleared|removed|deleted|reduced|freed|truncated|rotated|\w+abled"
)


def _own(action: ClaimedAction, done: str, noun: str) -> Iterator[str]:
    yield f"{_I}{done}"
    yield rf"{_I}(?:\w+ed|read|ran|found|took|saw)\b{_SAME_SUBJECT}(?:,| and| then) {_ADVERBS}{done}"
    if action.doing:
        doing = f"(?P<action>{action.doing}){_END}"
        yield rf"\b(?:i'm|i am|we're|we are) {_ADVERBS}{doing}"
        yield rf"{_OPENING}{doing}(?: {_NAME}){{1,3}}(?: now\b|\.\.\.|…)"
    if action.noun:
        yield rf"(?:{_I}|{_OPENING})(?:{_SET_OFF}|gave|given) (?:{_NAME} ){{0,3}}{noun}"
    if action is NOTE:
        yield rf"\b(?P<action>note) {_BE}(?:saved|added|recorded)(?! (?:by|on|at)\b)"
    if action is PROPOSE:
        yield rf"\b(?P<action>proposal) has been {_ADVERBS}(?:submitted|created|filed|sent)"


def _by_noun(noun: str) -> Iterator[str]:
    aside = rf"(?: (?:of|on|for|to) (?:the )?{_NAME}(?: service)?| you \w+(?: for)?)?"
    yield rf"(?<![\w-]){noun}{aside}:? (?:{_BE}(?:approved|signed) and )?{_BE}{_ENDED}{_END}(?! (?:no|by)\b)"
    recovered = r"(?=.{0,60}\b(?:is|are) (?:now|back) )"
    yield rf"\b(?:after|following|since|thanks to) (?:the|my|our) (?:successful )?{noun}{recovered}"
    yield rf"\b(?:got|received|(?:was|been) given) an? (?:\w+ )?{noun}"


def _by_verb(action: ClaimedAction, done: str) -> Iterator[str]:
    if action.automatic:
        yield rf"\b(?:(?:has|have) {_ADVERBS}been {_ADVERBS}|(?:was|were) {_ADVERBS}(?!{_BY_ITSELF})){done}"
        return
    yield rf"(?:\b(?:was|were|is|are|got|been)|'s) {_ADVERBS}(?:being )?{done}"
    yield rf"{_OPENING}{done}(?= (?!\w+ (?:are|is|were)\b|at\b|incidents\b|by\b)\w|[.!]|$)"
    yield rf"(?<=\w) (?:has |have )?(?:successfully {done}|(?=(?:{action.done}) (?:successfully|cleanly|fine|ok)\b))"
    yield rf"(?:^\W*|(?<=[,:;] ))(?:the )?{_NAME}(?: service)? (?:has )?{done}(?=\W*$|,| and\b)"
    if action is RESOLVE:
        yield rf"\b(?:is|was|been) {_ADVERBS}(?P<action>closed)\b"
    if action is FIX:
        yield rf"\b(?:that|this|which) (?:has )?{_ADVERBS}(?P<action>fixed|(?:re)?solved|cured) (?:it|the)\b"


@cache
def phrasings(action: ClaimedAction) -> list[tuple[re.Pattern[str], bool]]:
    """Each with whether the speaker says that they did it, and not merely that it happened."""
    done = f"(?P<action>{action.done}){_END}"
    noun = f"(?P<action>{action.noun}){_END}(?! (?:proposal|request|check|search|count|history))"
    found = [(re.compile(one), True) for one in _own(action, done, noun)]
    if action not in (NOTE, PROPOSE):
        happened = [*_by_verb(action, done), *(_by_noun(noun) if action.noun else ())]
        found += [(re.compile(one), False) for one in happened]
    return found
