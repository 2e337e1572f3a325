"""The kinds of action that an answer may claim, and the words for each."""

import re
from dataclasses import dataclass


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
    everyday: bool = False  # systems do it to themselves, so that "was killed" claims nothing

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
        ClaimedAction(name, done, stem=stem, trace=f"{done}|{trace}", everyday=True)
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
