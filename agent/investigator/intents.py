"""Which kind of request a message is, once it is known to be neither an order nor a note."""

import re

from agent.investigator import orders

_RESTARTING = r"\b(restart|reboot|bounc|recycl)\w*"
_RESOLVING = r"\b(resolv(e|ing)|clos(e|ing))\b|\bmark\b.*\b(resolved|closed|fixed|done)\b"
_NEGATIVE = (
    r"\b(do not|never|no need to|must not|(?:you|we) should not|leave (?=\w+ alone)|let us not"
    r"|rather not|hold off(?: on)?|stop|avoid|no)\b"
)
_UNWELL = r"(broken|down|wrong|failing|unhealthy|degraded|on fire|burning|firing|alerting|red|affected)"
# Its group is who is suspected.
SUSPECT = (
    r"\b(?:(?:could|might|can) (?:it|this|that) be|is (?:it|this|that) (?:because of|caused by|due to)|why not"
    r"|is it(?= the | SERVICE)) (?:the |a |an )?(?!(?:restart|reboot|bounc|resolv|clos|fix))([\w.-]*\w)\W*$"
)
# Its group is a word to look for in a log.
SYMPTOM = r"\b(oom|panic|deadlock|timeout|segfault|crash|5\d\d)(?:e?s)?\b"
_HOW_TO = (
    r"\bhow (do|can|should|would|to)\b.*\b(fix|mitigate|resolve|recover|repair|remediate|solve|handle"
    r"|deal|get|stop)"
    r"|\bwhat (should|do|can|shall) (i|we) (do|try)\b|\bwhat (now|next|to do)\b|\bnow what\b|\bnext steps?\b"
    r"|\bwhat is the (fix|remedy|cure|solution)\b|\bwhat do you (recommend|suggest)\b"
)
_INVESTIGATE = (
    r"\b(investigate|(run|start|do) an? (investigation|diagnosis)|diagnose|troubleshoot|triage|debug|analy[sz]e"
    r"|(look|dig|looking) (into|deeper|again)|look at (the )?(INCIDENT|SERVICE|it|this|that)(?! (logs?"
    r"|metrics|runbook))"
    r"|(figure|find|work) out|get to the bottom|fix|mitigate|remediate|sort out|help( me)? with)\b"
)
_DOUBT = (
    r"\b(are you (sure|certain)|how (sure|confident|do you know)|(the|your|what|any) evidence|what else (could"
    r"|might|can) (it|be)|other (causes|suspects|explanations)|(what|which \w+) did you (check|look at)"
    r"|who (else )?is affected|what is the impact\W*$|SERVICE (is not|to blame|related|involved)"
    r"(?! (?!the (problem|cause|culprit)|to (it|this|that|INCIDENT))\w))"
    rf"|{SUSPECT}"
)
# The first that matches wins. "lines" and "why" are logs and explain again, at another rank.
_INTENTS = {
    "timeline": r"\b(timeline|post.?mortem)\b",
    "proposals": r"\b(pending|waiting|open|any) (approvals?|proposals?)\b|\bwho\b.*\b(approve|sign)s?\b"
    r"|\b(approved|signed)( yet)?\W*$|^(please )?(withdraw|cancel)\b",
    "runbook": r"\b(runbooks?|playbooks?|procedures?|sop|(?<!next )steps|instructions for)\b(?! (says|said))",
    "explain": _HOW_TO,
    "investigate": _INVESTIGATE,
    "doubt": _DOUBT,
    "patterns": r"\b(summar\w+|patterns?|top|most (common|frequent)|kinds? of)\b.*\b(logs?|errors)\b"
    r"|\blogs? (summary|patterns)\b|\bnew errors\b",
    "tried": r"^(did|has) (the|that|my|our) (restart|reboot)|^did (it|that) (help|work)\b"
    r"|^(who|has anyone|was SERVICE|when was SERVICE( last)?) restarted\b",
    "lines": rf"^(any|are there( any)?|show( me)?( the)?) {SYMPTOM}"
    r"|\blogs? (since|around|after|before|mentions?|says?|shows?)\b|^(search|grep|tail|show"
    r"|find)\b.*\blogs?\b",
    "impact": rf"{_RESTARTING}|\b(blast radius|depend(s|ents?|ing)? (on|of) (SERVICE|it|that|this))"
    r"|\b(what|who) (uses|calls|needs|relies on)\b|\b(goes|went|takes?|took) (SERVICE |it )?down\b",
    "resolvable": _RESOLVING,
    "oncall": r"\b(oncall|on duty|on shift|rota|rotation|pager)\b|\bwho\b.*\b(page|call|wake|contact"
    r"|escalate|covering)",
    "notes": r"\bnotes?\b|\bnoted\b|\b(write|written|wrote|comments?) (on|about)\b|\bwhat (do|did"
    r"|have) we (know|learn|tr[yi]|f[io]u?nd)|\b(recall|catch me up)\b",
    "why": r"\b(why|how come|root.?cause|rca|caus(e|ed|es|ing)|culprit|to blame|what broke|what happened)\b"
    r"|\b(wrong|the matter|going on|happening|up) with\b|\bwent wrong\b"
    rf"|^(the )?SERVICE( service)? (is|seems|looks|keeps) (\w+ )?({_UNWELL}|slow|crashing|stuck|dead"
    rf"|erroring)\W*$"
    r"|^(the )?SERVICE (is |keeps )?(throwing |returning |giving )?(5\d\d|5xx|timing out)|\bpaged (for|about)\b",
    "changes": r"\b(change[sd]?|changelog|deploy\w*|releases?|released|roll ?outs?|rolled out"
    r"|ship(ped)?|pushed|went (out|live))\b",
    "logs": r"\b(logs?|lines|output|logged|logging|errors?|warnings|exceptions?|stack ?traces?"
    r"|tracebacks?|tail|grep)\b",
    "metrics": r"\b(metrics?|graphs?|charts?|latency|cpu|memory|throughput)\b",
    "history": r"\b(past|previous|earlier|resolved|closed|old|recent|all) (\w+ )?incidents\b"
    r"|\bincident history\b"
    r"|\bhappened before\b|\bsimilar incidents\b",
    "services": r"\b(list|show|which|what)( me)?( all| the| our)* services( (are there|do we have|exist))?\W*$",
    "overview": rf"\b(incidents|outages?|alerts|issues|problems|fires|overview|sitrep|situation"
    rf"|damage)\b|\b(what|any\w*|which"
    rf"|something|everything)\b.*\b({_UNWELL}|worry|open\W*$)|\b(going on|happening|what is up"
    rf"|needs? (my )?attention|did i miss|how are (things|we))\b"
    r"|\b(everything|all|we|things|prod\w*) (is |are )?(ok|okay|good|fine|well|healthy|up|green)\b",
    "status": r"\b(status|health\w*|state|show|describe|details?|about|how is|how are|check|info\w*"
    r"|summar\w+|open"
    r"|view|display|get|pull up|update|depend\w*|owns?|owner|severity|doing)\b"
    rf"|\b(is|are|has|did|SERVICE)\b.*\b(up|better|ok|okay|alive|running|working|fine|back|good"
    rf"|resolved|fixed|over|recovered|{_UNWELL})\b"
    r"|\b(what|when) (is|was|did) (INCIDENT|SERVICE)|\bwhen did (it|this|that) (start|begin)|^tl;?dr\W*$",
    "help": r"^help\b|\bwhat (else )?(can|do) you do\b|\b(who|what) are you\b|\bcommands\b"
    r"|\bhow do(es)? (you|this) work"
    r"|^(hi|hello|hey|good (morning|evening|afternoon))( there)?\W*$",
    "thanks": r"^((ok|okay|great|cool|nice|good|perfect|thanks|thank you|thx|ty|cheers|got it|no|nope"
    r"|never ?mind)\W*)+$",
}
_UNSUPPORTED = re.compile(
    r"^(?:please |(?:can|could|would) you (?:please )?)?(roll ?back|revert|scale|delete|drop|deploy"
    r"|kill|stop|start"
    r"|shut ?down|drain|approve|sign|reject|page|silence|mute|acknowledge|reopen|create|run|execute"
    r"|flush|fail ?over)\b"
)
YES = re.compile(
    r"((yes|yeah|yep|y|sure|please|ok|okay),? )*(yes|yeah|yep|y|sure|do it|do that|go ahead"
    r"|please do)( please| anyway)?[.!]*"
)


def intent_of(plain: str, *, no_proposals: bool) -> str:
    # What is ruled out is not what is asked for: "investigate, but don't restart anything".
    wanted = re.sub(rf"(?<!\bwhy )({_NEGATIVE}|\bwithout\b)(?! errors\b)[^,.;!?\n]*", "", plain)
    intent = next((name for name, pattern in _INTENTS.items() if re.search(pattern, wanted)), "")
    if _UNSUPPORTED.match(plain) and not re.search(rf"{_RESTARTING}|{_INVESTIGATE}|\bdeploy history", plain):
        return "unsupported"
    if intent in ("", "impact") and orders.tells_of_a_restart(plain):
        return "tried"
    if (
        not intent
        and wanted != plain
        and re.search(f"{_RESTARTING}|{_RESOLVING}|{_INVESTIGATE}|touch|alone", plain)
    ):
        return "refrain"
    if intent == "investigate":
        asks = "?" in plain and not re.search(r"\b(can|could|would|will) you\b", plain)
        asks = asks or bool(
            re.match(r"(should|shall|what|how|why|is|did|will(?! you)|would(?! you))\b", plain)
        )
        if asks or no_proposals or orders.forbids_proposing(plain):
            return "explain"
    if not intent and re.fullmatch(r"(and |the |now )*(SERVICE|INCIDENT)( service)?( please)?\W*", plain):
        return "status"
    if not intent and YES.fullmatch(plain):
        return "unprompted"
    return {"why": "explain", "lines": "logs"}.get(intent, intent)
