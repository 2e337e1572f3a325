"""Every word that the investigator knows, by what it means. Any other word stops it from answering.

A word has each meaning under which it stands. Its forms in -s, -ed and -ing need no entry, nor do those of a
phrasal verb, with or without a pronoun inside. `_` joins the expressions that mean more than their words.
"""

import re
from dataclasses import dataclass

_MEANINGS = {
    # These narrow nothing.
    "": """a an the of for on in into to at with from about by as and so then also too me us i we you our your
        please hey hi thanks sorry now right current currently still yet already again ever just only really
        actually exactly even quick quickly here there any some anything something what which is are am be
        been do does has have got can could show give tell get see list find read view display pull fetch
        print check look seem know want need like let go say mention come make around far moment service app
        prod production thing stuff system idea hell earth atm link bit lot this_time pull_up bring_up look_up
        would_you would_like show_up going goes anyway one contain match mind run apply applies likely
        possible able at_all as_well in_the_end by_the_way for_sure at_this_point these_days kind_of sort_of q
        question btw fyi asap tho though um uh hmm ugh oh ah yo argh omg wtf lol dude man mate folks guys
        hey_team hey_all damn bloody freaking fucking heck basically literally honestly seriously roughly
        approximately approx precisely specifically briefly simply totally completely fully properly
        officially supposedly apparently obviously probably definitely presently anymore any_more nowadays
        very pretty quite rather super such somehow kindly gimme lemme wanna remind_me love wondering curious
        understand confirm verify double_check clarify share dump paste grab_me point_me walk_me_through
        talk_me_through can_someone anyone_know help_me_understand having being getting gone coming came
        sitting sit lying left keep keeps stay remain seeing hearing appear exist return report record listed
        across among within inside regarding re concerning out_there ours ourselves itself myself both either
        whichever whats short simple rough little small plain exact actual real overall general total
        altogether relevant interesting notable noteworthy obvious particular specific piece side end_up front
        sound feel value figure level reading picture snapshot peek glance eyes_on name named holding holds
        carrying covering do_you_think sorry_to_bother made anyhow appreciate became become experiencing
        facing noticed suddenly kinda sorta whatever reckon via happen_to any_chance when_you_can or including
        included site website platform present sanity do_we_know of_course in_slack for_slack""",
    "it": """it its this that these those they them the_incident this_incident the_service SERVICE_incident
        the_issue this_issue SERVICE_thing SERVICE_issue SERVICE_one this_mess the_page their""",
    "who": """who whom whose anyone anybody someone somebody people which_team which_person which_engineer
        everyone_who""",
    "when": """when since_when what_time how_long how_old duration how_recently since_what_time timestamp age
        downtime how_far_back how_old_is""",
    "where": "where",
    "start": "start begin began first kick_off kick_in onset go_off set_in how_old_is first_seen",
    "why": """why how_come cause rca culprit blame reason explain diagnosis theory finding wrong_with up_with
        going_on_with what_broke because behind trigger what_gives deal_with the_deal story_with best_guess
        hypothesis suspects went_wrong origin what_took_down led_to smoking_gun clue thoughts your_take
        what_the_problem what_is_the_problem root source fault killed matter""",
    "how": "how what_fixed",
    "howto": "how_do_i how_can_i how_to how_would_i how_should_i how_do_you way_to",
    "count": "how_many how_much how_often count number times how_frequently tally amount",
    "past": "did was were had what_fixed went saw came took made became noticed",
    "not": "not no never nobody without",
    "would": "would will if suppose supposing in_case assuming gonna going_to",
    "hedge": """if unless once after before until later wait hold maybe perhaps might whether but instead
        think guess wonder kidding cancel stop should would will never""",
    "should": """should shall safe wise worth recommend suggest ok_to need_to ought good_idea make_sense
        makes_sense risky risk dangerous advisable an_option""",
    "advice": """i_do what_now now_what what_next next_step to_do advice recommendation option how_to_resolve
        how_do_we_resolve next_steps first_step next_move best_move the_move the_play plan_of_action
        suggestion advise course_of_action be_doing plan""",
    "all": "all every everything each whole full entire complete",
    "latest": "last latest recent recently newest lately most_recent just_now fresh",
    "earlier": """earlier previous previously past old history before similar prior seen last_time historical
        before_that prev preceding older recur recurring repeat first_time""",
    "new": "new unusual weird odd strange suspicious funny fishy abnormal anomaly anomalies unexpected",
    "next": "next upcoming after_that",
    "worst": """worst top biggest main most urgent important major common frequent noisiest loudest commonest
        serious severe critical dominant pressing highest""",
    "else": "else other another more deeper further others besides rest additional",
    "mine": "my mine am_i on_me assigned_to_me needs_me need_me",
    "well": """up ok okay fine good well healthy alive green better back recover recovery stable normal
        running live respond operational reachable available over happy okey alright all_right all_clear
        behave hold_up usual baseline steady calm quiet online serving improve improvement settle stabilize
        stabilise heal restored functioning healthier clean out_of_the_woods sane all_good""",
    "bad": """down broken break broke wrong fail failure unhealthy degraded fire burning red dead stuck
        trouble issue problem worry worse bad struggling flaky throw hang unavailable sick crashing dying
        fall_over act_up crap_out blow_up went_down melting meltdown borked busted hosed toast fucked screwed
        die dies died offline unreachable unresponsive unstable flap flake misbehave choke tank suffer hurt
        unhappy unwell sad wonky janky glitch hiccup blip bug wedged frozen hung degradation breakage complain
        concern yellow amber worried go_sideways go_south mess_up play_up noise noisy spam""",
    "work": """work help helpful effect succeed successful difference do_anything pay_off any_good any_use
        outcome trick luck""",
    "working": "working",
    "status": """status state health condition detail info information describe doing healthcheck healthz
        probe readiness liveness how_are_things state_of_play faring shape deets TEAM_services
        SERVICE_affected SERVICE_impacted""",
    "situation": """going_on happening what_up situation overview sitrep damage attention big_picture
        lay_of_the_land landscape sup cooking things_stand""",
    "catchup": """catch_up caught_up up_to_speed recap brief briefing tldr tl_dr miss handover so_far we_know
        where_are_we rundown news progress where_do_we_stand where_we_stand where_we_are where_we_at gist
        lowdown low_down scoop skinny the_story short_version quick_version bring_me_up clue_me_in loop_me_in
        get_me_up context background debrief synopsis eli5 nutshell highlights run_down need_to_know
        should_i_know handoff fill_in""",
    "summary": """summary summarize summarise sum_up pattern group breakdown kind type aggregate cluster_by
        categories distinct unique""",
    "happen": "happen occur go_on",
    "services": "services which_service",
    "incidents": "incident outage fires sevs incs who_has_what",
    "open": "open active ongoing unresolved outstanding unfixed in_progress in_flight unclosed underway who_has_what",
    "fixed": """resolved closed fixed mitigated solved what_fixed resolution sorted sorted_out dealt_with
        wrapped_up""",
    "fix": """fix mitigate remediate repair solve remedy cure solution sort_out workaround mitigation
        remediation unbreak bleeding""",
    "alert": """alert alarm firing fired paged paging pages alerting going_off went_off tripped ringing
        monitor""",
    "severity": """severity sev priority how_bad how_serious downgrade upgrade prio how_severe how_urgent
        how_critical how_big""",
    "affect": """affect impact blast_radius hit fallout knock_on collateral scope spread take_down take_out
        customer_facing user_facing widespread""",
    "depend": """depend dependency dependencies dependent rely relies upstream downstream use calls talk deps
        dep dependant reliant consume consumer caller connect_to sit_behind hooked_up topology
        SERVICE_call""",
    "owner": "own owner responsible team maintain ownership maintainer belong look_after squad whose_service",
    "oncall": """oncall rota rotation schedule pager primary secondary on_point on_the_hook shift duty roster
        pagerduty backup shift_end shift_ends""",
    "reach": """page call contact wake escalate ping reach get_hold talk_to speak_to bother notify ring
        loop_in pull_in poc go_to_person do_i_ask""",
    "handle": """handle assignee lead commander charge dealing who_has who_got drive driver ic coordinate
        responder has_the_ball picked_up running_point""",
    "change": """change changelog touch modify modification tweak alter different mess_with fiddle been_up_to
        PERSON_do PERSON_done""",
    "deploy": """deploy deployment release rollout roll_out ship push what_deployed go_out go_live land
        redeploy hotfix promote""",
    "config": "config configuration flag conf cfg setting toggle feature_flag",
    "version": "version build revision sha what_deployed what_is_deployed ver tag image commit which_release",
    "logs": "log line output tail grep search entries message stdout stderr logline spew spit",
    "error": "error exception traceback stacktrace stack_trace 5xx err errs stack_traces fatal",
    "warning": "warning warn warns",
    "metric": """metric graph chart numbers spike spiking high trend usage rate climb rise increase grow drop
        stats statistics dashboard telemetry peg maxed max_out saturate elevated jump surge creep go_up
        shot_up dip flat low peak average avg percent percentage pct pressure through_the_roof leak hot
        utilization utilisation consumption perf performance compare comparison ratio""",
    "latency": """latency slow slowness response_time latencies lat sluggish laggy fast speed response_times
        resp_time slowdown lagging""",
    "errors": "error_rate failure_rate",
    "traffic": "traffic throughput rps qps load requests reqs req rpm tps volume busy",
    "cpu": "cpu processor cores",
    "memory": "memory mem ram heap rss",
    "pods": "pod replica container instance crashloop crashlooping crashloopbackoff",
    "runbook": """runbook playbook procedure sop step instruction doc guide documentation documented checklist
        wiki how_to_guide""",
    "notes": """note comment wrote written jot jotted PERSON_write PERSON_say PERSON_said PERSON_find
        PERSON_found PERSON_post remark""",
    "investigate": """investigate investigation diagnose troubleshoot triage debug analyse analyze dig
        look_into figure_out find_out work_out help_with check_into get_to_the_bottom track_down poke_around
        poke_at root_cause_it""",
    "look": "look_at take_a_look",
    "doubt": "sure certain confident confidence evidence proof convinced how_do_you_know based_on prove",
    "suspect": """could_it_be is_it_SERVICE was_it_SERVICE was_it_the why_not_SERVICE related involved
        is_this_SERVICE could_this_be because_of due_to caused_by down_to_SERVICE SERVICE_causing
        SERVICE_cause SERVICE_fault SERVICE_to_blame connected linked correlate to_do_with rule_out
        is_this_the was_this_the it_the SERVICE_the_problem SERVICE_the_cause SERVICE_the_culprit""",
    "proposal": "proposal approval signature signoff signoffs sign_offs",
    "propose": "propose asked_for requested",
    "waiting": """pending waiting waits await queue plate todo to_sign to_approve to_review to_sign_off inbox
        backlog blocked_on my_signature my_approval my_sign_off unsigned unapproved""",
    "sign": """approve sign sign_off reject withdraw okayed greenlight greenlit authorize authorise approver
        signer deny decline""",
    "tried": "tried did_we_do try done action attempt taken ran fix_in_progress fix_in_flight",
    "restart": "restart reboot bounce recycle kick cycle power_cycle restartable",
    "rollback": "rollback revert undo back_out",
    "scale": "scale resize upscale downscale",
    "silence": "silence mute snooze shush hush suppress shut_up",
    "resolve": "resolve close mark",
    "take": """take ack acknowledge claim i_am_on_it i_got_this i_have_got grab_this grab_it grab_INCIDENT
        pick_up take_over""",
    "assign": "assign reassign hand",
    "unassigned": """unassigned unacknowledged unacked unowned unclaimed nobody_has_picked_up nobody_has_taken
        not_assigned not_acknowledged not_acked no_assignee""",
    "merge": "merge unmerge duplicate",
    "draft": "draft write post send compose prepare comms put_together whip_up word announce announcement",
    "update": "update statuspage status_page stakeholder comms blurb",
    "followup": "followup follow_up follow_ups action_item action_items",
    "postmortem": "postmortem post_mortem retro retrospective pir incident_review",
    "timeline": "timeline chronology order_of_events play_by_play sequence_of_events",
    "declare": "declare create open_a open_an raise_an",
    "edit": """set edit bump raise lower downgrade upgrade rename make_it make_this make_INCIDENT
        mark_INCIDENT_as""",
    "commands": "command can_you_do do_you_do who_are_you hello good_morning",
    "thanks": """thank thx cheers great cool nice perfect got_it never_mind nope ty ta awesome brilliant
        lovely noted nvm""",
    "ended": "stopped stop_yet cease clear subside go_away die_down calm_down taper continue persist",
    "through": "go_through",
    "everywhere": "everywhere anywhere across_the_board any_service every_service",
    "oldest": "oldest longest_running longest_open",
    "audience": "customer user support boss management leadership exec executives vp cto ceo client",
}
# Within an expression, either word stands for the other.
_STAND_INS = """we=i us=me could=can might=can which=what that=this problem=issue outage=incident anyone=someone
    anybody=someone somebody=someone hi=hey"""
_ALIKE = dict(pair.split("=") for pair in _STAND_INS.split())


def _key(expression: str) -> str:
    return (
        "_".join(_ALIKE.get(word, word) for word in expression.split("_"))
        if "_" in expression
        else expression
    )


WORDS: dict[str, frozenset[str]] = {}
for _meaning, _words in _MEANINGS.items():
    for _word in map(_key, _words.split()):
        WORDS[_word] = WORDS.get(_word, frozenset()) | {_meaning} - {""}
LONGEST = 4
UNKNOWN = "UNKNOWN"
# These only ever stop an order.
HEDGES = frozenset([*_MEANINGS["hedge"].split(), "or"])
_PARTICLES = ("up", "down", "out", "off", "over", "away", "through", "live", "sideways", "south")
_PREPOSITIONS = ("after", "at", "behind", "in", "into", "on", "to", "with")
# After a verb with one of these meanings, a particle adds nothing: "scale up", "write up", "slow down".
_TAKE_ANY_PARTICLE = {
    "scale",
    "reach",
    "draft",
    "metric",
    "latency",
    "ended",
    "resolve",
    "fixed",
    "assign",
    "logs",
    "take",
}
_IRREGULAR = {"goes": "go", "going": "go", "gone": "go", "went": "go", "fell": "fall", "fallen": "fall"}
_IRREGULAR |= {
    "blew": "blow",
    "blown": "blow",
    "dying": "die",
    "died": "die",
    "took": "take",
    "taken": "take",
}
_TOKEN = re.compile(r"\w+|[^\w\s.,;:!?()'/–—…-]")


@dataclass(frozen=True)
class Words:
    meanings: frozenset[str]  # with the placeholders, such as SERVICE
    unknown: list[str]


def meanings_of(word: str) -> frozenset[str] | None:
    word = _key(word)
    if word in WORDS:
        return WORDS[word] - {"hedge"} or WORDS[word]
    if "_" not in word and word.isupper():
        return frozenset([word])
    verb, joint, particle = word.partition("_")
    if joint and particle not in (*_PARTICLES, *_PREPOSITIONS):
        between, _, last = particle.partition("_")  # as in "pick it up"
        is_split = between in ("it", "this", "me") and last in (*_PARTICLES, "in")
        return meanings_of(f"{verb}_{last}") if is_split else None
    for base in _bases(verb, is_phrasal=bool(joint)):
        if (found := WORDS.get(base + joint + particle)) is not None:
            is_past = verb.endswith("ed") or verb == "took"
            return (found - {"hedge"} or found) | ({"past"} if is_past else set())
    if particle in ("up", "down", "out", "off", "over") and (alone := meanings_of(verb)):
        return alone if alone & _TAKE_ANY_PARTICLE else None
    return None


def is_an_audience(word: str) -> bool:
    return "audience" in (meanings_of(word) or ())


def _bases(word: str, *, is_phrasal: bool) -> list[str]:
    if is_phrasal and word in _IRREGULAR:
        return [_IRREGULAR[word]]
    inflected = re.fullmatch(r"(\w{3,}?)(s|es|ed|ing)", word)
    if not inflected:
        return []
    stem = inflected[1]
    return [f"{stem}e", stem, *([stem[:-1]] if stem[-1] == stem[-2] else [])]


def words_of(plain: str) -> Words:
    tokens, meanings, unknown = _TOKEN.findall(plain), set[str](), []
    while tokens:
        lengths = range(min(LONGEST, len(tokens)), 1, -1)
        length = next((n for n in lengths if meanings_of("_".join(tokens[:n])) is not None), 1)
        taken, tokens = tokens[:length], tokens[length:]
        found = meanings_of("_".join(taken))
        if found is None:
            unknown += taken
        meanings |= {UNKNOWN} if found is None else found | set(filter(str.isupper, taken))
    return Words(frozenset(meanings), unknown)
