"""The questions that the investigator can answer. A message is the first one that accounts for all its meanings."""

from dataclasses import dataclass
from typing import Literal

# By meaning. Any other write is a command.
ACTIONS = {
    "restart": "restart_service",
    "rollback": "rollback_service",
    "scale": "scale_service",
    "silence": "silence_alerts",
    "resolve": "resolve_incident",
}
ON_INCIDENTS = ("resolve", "silence")
MEASURES = ("latency", "errors", "traffic", "cpu", "memory")
SUBJECTS = frozenset(["SERVICE", "INCIDENT", "it"])
# These mostly say how a question is put. They are passed over only if no question takes them into account.
_MANNER = frozenset(["past", "how", "look", "status", "else", "thanks"])
_SYMPTOM = f"bad well not work working error alert logs metric TEXT MEASURE {' '.join(MEASURES)}"


@dataclass(frozen=True)
class Question:
    name: str
    title: str  # how it was read; {} is " of SUBJECT", or what follows the colon in place of "of"
    needs: str  # all the meanings of any one alternative
    allows: str = ""  # what else its answer takes into account
    # What it is about when nothing is named: the latest service, incident or either; everything; or nothing at all.
    about: Literal["service", "incident", "either", "all", "nothing"] = "either"
    tool: str = ""  # the nearest command

    @property
    def alternatives(self) -> list[set[str]]:
        return [set(each.split()) for each in self.needs.split("|")]

    def takes(self, meanings: frozenset[str]) -> bool:
        """Apart from those that it needs."""
        return generalised(meanings) <= {*self.allows.split(), *(() if self.about == "nothing" else SUBJECTS)}

    def fits(self, meanings: frozenset[str], spare: frozenset[str] = frozenset()) -> bool:
        meanings, needed = generalised(meanings), frozenset(self.needs.split()) | spare
        return any(each <= meanings for each in self.alternatives) and self.takes(meanings - needed)


def generalised(meanings: frozenset[str]) -> frozenset[str]:
    """No question depends on which write it is about."""
    return frozenset("WRITE" if each in ACTIONS else each for each in meanings)


Q = Question
# fmt: off
QUESTIONS = [
    Q("help", "", "commands", "how else all", "nothing"),
    Q("thanks", "", "thanks", "", "nothing"),
    Q("services", "All services", "services", "all count well status", "nothing", "list_services"),
    Q("others", "What is broken now", "else bad SERVICE | else bad it", "services SECOND", "nothing"),
    Q("status", "Status{}", "SERVICE | INCIDENT | it status | it well | it bad | it how | it fixed | it open "
      "| it working | it situation | severity | it ended | TEAM well | TEAM bad | TEAM status",
      "SEVERAL SECOND not else", tool="get_service_status"),
    Q("severity", "Severity{}", "INCIDENT SEVERITY | it SEVERITY", "", "incident"),
    Q("overview", "What is broken now", "bad | well | working | status | situation | how | open | worst | summary",
      "all services incidents not else should count look everywhere SECOND", "nothing"),
    Q("assignee", "Who has{:}", "handle | who INCIDENT | who working | who look | who investigate | who fix "
      "| assign past | take past | owner INCIDENT | unassigned INCIDENT | PERSON working | PERSON look "
      "| PERSON investigate", "", "incident"),
    Q("incidents", "Incidents{}", "incidents | SEVERITY | happen earlier | it earlier | unassigned | bad PERIOD "
      "| bad earlier",
      "open fixed all past latest oldest new worst count when else mine LIMIT status PERSON SECOND",
      "all", "list_incidents"),
    Q("alerts", "Alerts{}", "alert", "open all count status else past when start ended fixed new latest everywhere",
      "all", "get_incident"),
    Q("since", "Since when{:for}", "when bad | when well | when start | when open | when situation | when happen "
      "| when INCIDENT | when past it | when fixed past", "past fixed latest worst all SECOND"),
    Q("version", "Version{}", "version", "deploy well latest earlier past SEVERAL", "service", "list_changes"),
    Q("changes", "Changes{}", "change | deploy | config | VERSION",
      "who when past latest new all count else earlier summary version catchup services everywhere PERIOD LIMIT "
      "start SEVERAL PERSON TEAM SUMMARY SECOND",
      "all", "list_changes"),
    Q("who", "The last change{:to}", "who past", "tried latest", "all"),
    Q("holder", "Who has{:}", "who it", "", "incident"),
    Q("oncall", "On call{:for}", "oncall | who reach | howto reach",
      "next past mine owner handle should howto when well bad would PERIOD FUTURE SEVERAL PERSON TEAM",
      "all", "get_oncall_schedule"),
    Q("owner", "Owner{}", "owner", "who services SEVERAL TEAM", "service"),
    Q("contact", "On call{:for}", "who SERVICE"),
    Q("everywhere", "Errors of all services", "everywhere error", about="nothing"),
    Q("affected", "What is affected{:by}", "affect", "who services all past count how else bad audience",
      tool="rank_causes"),
    Q("dependencies", "Dependencies{}", "depend", "who services all else status well bad count SEVERAL SECOND",
      "service", "get_service_status"),
    Q("patterns", "Kinds of log line{}",
      "summary logs | summary error | worst error | new error | count error | when error | start error "
      "| new logs | bad logs | count warning | worst warning | start TEXT",
      "past latest all warning services everywhere happen SEQUENCE PERIOD LIMIT SEVERAL",
      "service", "summarize_service_logs"),
    Q("logs", "Logs{}", "logs | error | warning | TEXT",
      "latest all past look bad else count when ended happen situation earlier services everywhere catchup PERIOD "
      "LIMIT SEVERAL",
      "service", "search_service_logs"),
    Q("metrics", "Metrics{}", f"metric | MEASURE | {' | '.join(MEASURES)}",
      "how count past latest all look well bad status change when start error new situation worst PERIOD SEVERAL",
      "service", "query_metrics"),
    Q("pods", "Pods{}", "pods", "count status well bad all how", "service", "get_pods"),
    Q("runbook", "Runbook{:for}", "runbook | howto TOPIC", "open where should advice look fix",
      tool="search_runbooks"),
    Q("notes", "Notes{:on}", "notes | PERSON update | who draft past",
      "who past latest all new earlier catchup PERSON", "incident", "recall_incident_context"),
    Q("sign", "Deciding a proposal", "sign", "proposal howto latest PROPOSAL WRITE", "all"),
    Q("proposal", "One proposal", "PROPOSAL", "status who sign past", "all"),
    Q("waiting", "Proposals{:for}",
      "waiting | proposal | propose past | who sign | sign past | should sign | mine situation "
      "| through",
      "all status count latest when open PERSON SECOND PROPOSAL WRITE", "all", "list_proposals"),
    Q("remedy", "What fixed{:}", "how fixed | fix past | who fixed | how resolve past", "latest earlier incidents",
      "incident"),
    Q("tried", "What was done{:to}", "tried | past work | WRITE past | WRITE working | WRITE status",
      "who when how latest earlier not well bad fix fixed count catchup else all alert open "
      "PROPOSAL PERIOD PERSON SECOND",
      tool="list_proposals"),
    Q("recovered", "Status{}", "past well | past bad | past fixed", "not all"),
    Q("catchup", "Catch-up{:on}", "catchup | situation | happen | summary | update | latest | new",
      "past status all incidents open PERIOD", tool="get_incident"),
    Q("timeline", "Timeline{}", "timeline", "all summary catchup happen", "incident"),
    Q("doubt", "Second look{:at}", "doubt | suspect | else why | why SERVICE INCIDENT",
      "how past change deploy config bad error latency TOPIC SEVERAL"),
    Q("impact", "A dry run{}", "WRITE", "should would affect work fix fixed happen howto why not who bad well hedge "
      "propose suspect latest earlier deploy change version pods alert services else tried VERSION REPLICAS MINUTES"),
    Q("investigate", "Investigation{}", "investigate | fix | look",
      f"{_SYMPTOM} why situation else worst open past start happen propose would should ORDERED", tool="rank_causes"),
    Q("explain", "Cause{}", "why | advice | should | where start | howto fix | howto well | howto working | TOLD "
      "| suspect depend",
      f"{_SYMPTOM} past happen situation look investigate worst next incidents change deploy config would SECOND",
      tool="rank_causes"),
    Q("downstream", "Dependencies{}", "would bad", "happen affect who services else all depend take past", "service"),
    Q("take", "Taking{:}", "take", "would mine owner handle howto alert", "incident"),
    Q("assign", "Assigning{:}", "assign", "mine howto oncall audience PERSON UNKNOWN", "incident"),
    Q("merge", "Merging{:}", "merge", "SEVERAL incidents should howto", "incident"),
    Q("postmortem", "Postmortem{}", "postmortem", "draft start declare open summary where", "incident"),
    Q("update", "A status update{:on}", "draft update | draft summary | draft status | draft audience",
      "declare logs incidents PERSON UNKNOWN", "incident"),
    Q("followups", "Follow-ups", "followup", "open mine all waiting declare audience UNKNOWN", "all"),
    Q("edit", "Editing{:}", "edit severity | edit SEVERITY | change severity | change SEVERITY | reach SEVERITY "
      "| update severity", "howto should ORDERED", "incident"),
    Q("declare", "Opening an incident", "declare incidents | declare SEVERITY",
      f"new howto {_SYMPTOM} audience UNKNOWN", "all"),
]
# fmt: on
BY_NAME = {question.name: question for question in QUESTIONS}


def question_for(meanings: frozenset[str]) -> Question | None:
    fitting = (
        each for spare in (frozenset[str](), _MANNER) for each in QUESTIONS if each.fits(meanings, spare)
    )
    return next(fitting, None)
