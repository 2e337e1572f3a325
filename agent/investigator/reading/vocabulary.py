"""Every word that the investigator knows, by what it means. Any other word stops it from answering.

A word has each meaning under which it stands. Its forms in -s, -ed and -ing need no entry. `_` joins the few
expressions that mean more than their words.
"""

import re
from dataclasses import dataclass

_MEANINGS = {
    # These narrow nothing.
    "": """a an the of for on in into to at with from about by as and so then also too me us i we you our your please
        hey hi thanks sorry now right current currently still yet already again ever just only really actually exactly
        even quick quickly here there any some anything something what which is are am be been do does has have got
        can could show give tell get see list find read view display pull fetch print check look seem know want need
        like let go say mention come make around far moment service app prod production thing stuff system idea hell
        earth atm link bit lot this_time pull_up bring_up look_up would_you would_like show_up going goes
        anyway one contain match mind run apply applies likely possible able""",
    "it": """it its this that these those they them that_one this_one the_incident this_incident that_incident
        the_service this_service that_service SERVICE_incident SERVICE_outage the_outage this_outage the_issue
        this_issue""",
    "who": "who whom whose anyone anybody someone somebody people which_team what_team",
    "when": "when since_when what_time how_long how_old duration",
    "where": "where",
    "start": "start begin began first",
    "why": """why how_come cause root_cause rca culprit blame reason explain diagnosis theory finding wrong_with
        up_with going_on_with matter_with what_broke because behind trigger""",
    "how": "how what_fixed",
    "howto": "how_do_i how_do_we how_can_i how_can_we how_to",
    "count": "how_many how_much how_often count number times",
    "past": "did was were had what_fixed went",
    "not": "not no never nobody without",
    "would": "would will if",
    "hedge": """if unless once after before until later wait hold maybe perhaps might whether or but instead think
        guess wonder kidding cancel stop should would will never""",
    "should": "should shall safe wise worth recommend suggest ok_to need_to",
    "advice": "i_do we_do what_now now_what what_next next_step to_do advice recommendation option how_to_resolve "
    "how_do_we_resolve how_do_i_resolve",
    "all": "all every everything each whole full",
    "latest": "last latest recent recently newest lately most_recent",
    "earlier": "earlier previous previously past old history before similar prior seen last_time",
    "new": "new unusual",
    "next": "next upcoming",
    "worst": "worst top biggest main most urgent important major common frequent",
    "else": "else other another more deeper further",
    "mine": "my mine am_i",
    "well": """up ok okay fine good well healthy alive green better back recover recovery stable normal running live
        respond operational reachable available over happy""",
    "bad": """down broken break broke wrong fail failure unhealthy degraded fire burning red dead stuck trouble
        issue problem worry worse bad struggling flaky throw hang unavailable sick crashing dying""",
    "work": "work help helpful effect succeed successful difference go_through",
    "working": "working",
    "status": "status state health condition detail info information describe doing",
    "situation": "going_on happening what_up situation overview sitrep damage attention",
    "catchup": """catch_me_up catch_up caught_up fill_me_in up_to_speed recap brief briefing tldr tl_dr miss handover
        so_far we_know where_are_we rundown news progress""",
    "summary": "summary summarize summarise sum_up pattern group breakdown kind type",
    "happen": "happen",
    "services": "services which_service what_service",
    "incidents": "incident outage fires sevs",
    "open": "open active ongoing unresolved outstanding",
    "fixed": "resolved closed fixed mitigated solved what_fixed resolution",
    "fix": "fix mitigate remediate repair solve remedy cure solution sort_out",
    "alert": "alert alarm firing fired paged paging",
    "severity": "severity sev priority how_bad how_serious downgrade upgrade",
    "affect": "affect impact blast_radius hit",
    "depend": "depend dependency dependencies dependent rely relies upstream downstream use calls talk",
    "owner": "own owner responsible team maintain",
    "oncall": "oncall on_duty on_shift rota rotation schedule pager primary secondary",
    "reach": "page call contact wake escalate ping reach",
    "handle": "handle assignee lead commander charge dealing on_it who_has who_got",
    "change": "change changelog touch",
    "deploy": "deploy deployment release rollout roll_out rolled_out ship push went_out what_deployed",
    "config": "config configuration flag",
    "version": "version build revision sha what_deployed what_is_deployed",
    "logs": "log line output tail grep search entries message",
    "error": "error exception traceback stacktrace stack_trace 5xx",
    "warning": "warning warn",
    "metric": "metric graph chart numbers spike spiking high trend usage rate climb rise increase grow drop",
    "latency": "latency slow slowness response_time",
    "errors": "error_rate 5xx_rate",
    "traffic": "traffic throughput rps qps load requests request_rate",
    "cpu": "cpu",
    "memory": "memory mem ram heap",
    "pods": "pod replica container instance",
    "runbook": "runbook playbook procedure sop step instruction doc guide",
    "notes": "note comment wrote written",
    "investigate": "investigate investigation diagnose troubleshoot triage debug analyse analyze dig look_into "
    "looking_into figure_out find_out work_out help_with",
    "look": "look_at looking_at take_a_look",
    "doubt": "sure certain confident confidence evidence proof",
    "suspect": "could_it_be might_it_be is_it_SERVICE was_it_SERVICE is_it_the was_it_the "
    "why_not_SERVICE related involved",
    "proposal": "proposal approval signature",
    "propose": "propose",
    "waiting": "pending waiting waits await queue plate todo",
    "sign": "approve sign sign_off reject withdraw",
    "tried": "tried did_we_do try done action attempt taken ran",
    "restart": "restart reboot bounce recycle",
    "rollback": "rollback revert undo",
    "scale": "scale scale_up scale_down scale_out",
    "silence": "silence mute snooze",
    "resolve": "resolve close close_out mark",
    "take": "take take_over ack acknowledge claim i_am_on_it i_got_this i_have_got",
    "assign": "assign reassign hand hand_over hand_off",
    "unassigned": "unassigned unacknowledged unacked unowned",
    "merge": "merge unmerge duplicate",
    "draft": "draft write post send compose prepare stakeholder comms",
    "update": "update",
    "followup": "followup follow_up follow_ups action_item action_items",
    "postmortem": "postmortem post_mortem retro",
    "timeline": "timeline",
    "declare": "declare create open_a open_an raise_an",
    "edit": "set edit bump raise lower downgrade upgrade rename make_it make_this make_INCIDENT mark_INCIDENT_as",
    "commands": "command can_you_do do_you_do who_are_you hello good_morning",
    "thanks": "thank thx cheers great cool nice perfect got_it never_mind nope",
}
WORDS: dict[str, frozenset[str]] = {}
for _meaning, _words in _MEANINGS.items():
    for _word in _words.split():
        WORDS[_word] = WORDS.get(_word, frozenset()) | {_meaning} - {""}
LONGEST = 4
UNKNOWN = "UNKNOWN"
# These only ever stop an order.
HEDGES = frozenset(_MEANINGS["hedge"].split())
_TOKEN = re.compile(r"\w+|[^\w\s.,;:!?()'/–—…-]")


@dataclass(frozen=True)
class Words:
    meanings: frozenset[str]  # with the placeholders, such as SERVICE
    unknown: list[str]


def meanings_of(word: str) -> frozenset[str] | None:
    if word in WORDS:
        return WORDS[word] - {"hedge"} or WORDS[word]
    if word.isupper():
        return frozenset([word])
    if inflected := re.fullmatch(r"(\w{3,}?)(s|es|ed|ing)", word):
        stem, ending = inflected.groups()
        for base in (f"{stem}e", stem, *([stem[:-1]] if stem[-1] == stem[-2] else [])):
            if base in WORDS:
                return (WORDS[base] - {"hedge"} or WORDS[base]) | ({"past"} if ending == "ed" else set())
    return None


def words_of(plain: str) -> Words:
    tokens, meanings, unknown = _TOKEN.findall(plain), set[str](), []
    while tokens:
        length = next((n for n in range(LONGEST, 1, -1) if "_".join(tokens[:n]) in WORDS), 1)
        taken, tokens = tokens[:length], tokens[length:]
        found = meanings_of("_".join(taken))
        if found is None:
            unknown += taken
        meanings |= {UNKNOWN} if found is None else found | set(filter(str.isupper, taken))
    return Words(frozenset(meanings), unknown)
