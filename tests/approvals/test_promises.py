"""Random lives of three services' proposals, held to four promises.

1. Nothing runs without its signatures.  2. What was shown is what runs.  3. At most once.  4. No change without
its record. The machine keeps its own account of rights and signatures, and sees runs only in the file that the
real commands append to. One service is only ever asked for a plan, whose steps must run in order.
"""

import os
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import combinations, count
from unittest.mock import patch

import pytest
from django.db import IntegrityError
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from accounts.models import Reset, User
from approvals import decisions, execution, hooks, transitions
from approvals import proposing as asking
from approvals.freezes import freezing
from approvals.models import Decision, Execution, Freeze, Proposal
from audit.models import Entry
from core.errors import Refusal
from core.jobs import work
from incidents.models import Service
from integrations.executors import service_actions
from tests.approvals.faults import Killed, audit_refusing, lapse_leases, reconfigure
from tests.support import factories
from tests.support.target import RATIONALE, Target, step

pytestmark = pytest.mark.usefixtures("transactional_db")

PEOPLE = ["ann", "ben", "cat", "dov"]
RULES = {"one": {"quorum": 1}, "two": {"quorum": 2, "break_glass": True}, "plan": {"quorum": 1}}
STATUS_AFTER = {
    "proposal.created": "pending",
    "proposal.approved": "approved",
    "action.started": "running",
    **{f"proposal.{status}": status for status in ("rejected", "expired", "stale", "withdrawn")},
    **{f"action.{status}": status for status in ("succeeded", "failed", "unknown")},
}

people, services = st.sampled_from(PEOPLE), st.sampled_from(list(RULES))
faults = st.sampled_from([None] * 6 + ["disk full", "killed"])
crashes = st.sampled_from([None, "after", None, "before"])
UPSETS = ["edit", "recover", "revoke", "freeze", "expire", "refuse", "withdraw", "steer", "reset", "stop"]
upsets = st.sampled_from([None] * 8 + UPSETS)
lives = count()


@dataclass
class Account:
    """What the machine itself knows of a proposal."""

    pk: int
    service: str
    shown: dict
    digest: str
    version: int  # of the restart command
    was_down: bool
    deadline: object
    requesters: set = field(default_factory=set)
    signers: set = field(default_factory=set)
    alone: set = field(default_factory=set)
    barred: bool = False  # refused, or withdrawn by all
    wanted_by: set = field(default_factory=set)
    steered: dict = field(default_factory=dict)  # whose words steered each request that is not confirmed
    runs: int = 0

    @property
    def words(self):
        """What its steps append to the file."""
        return [f"v{self.version}", f"v{self.version}x2", f"v{self.version}x3"][
            : 3 if self.service == "plan" else 1
        ]


def failing(fault):
    """The audit entry of whatever is tried cannot be written, or the process dies just after writing it."""
    if fault == "killed":
        return patch.object(hooks.proposal_changed, "send", side_effect=Killed)
    return audit_refusing("") if fault else nullcontext()


class Approvals(RuleBasedStateMachine):
    def __init__(self, folder, clock, seen):
        super().__init__()
        self.clock, self.seen, life = clock, seen, next(lives)
        self.first_seq = Entry.objects.count() + 1
        self.users = {name: factories.user(f"{name}{life}", "engineer", "approver") for name in PEOPLE}
        self.admin = factories.user(f"admin{life}", "admin")
        self.targets = {
            name: Target(folder, f"{name}{life}", approval={"cooldown_s": 0, **rules}).create()
            for name, rules in RULES.items()
        }
        self.entitled, self.frozen, self.versions = set(PEOPLE), {}, Counter()
        self.accounts, self.resets = [], set()
        for name in RULES:
            self.edit(name)
            self.propose("ann", name, None)

    def teardown(self):
        lapse_leases()
        for freeze in Freeze.objects.all():
            freezing.remove(freeze, actor="test")
        self.clock.advance(3600)
        transitions.expire_overdue()
        execution.cancel_unstartable()

    def attempt(self, fault, change, *args, **given):
        """What the change returned; or None if it was refused, or lost to the fault."""
        with suppress(Refusal, *[IntegrityError, Killed] * bool(fault)), failing(fault):
            return change(*args, **given)
        return None

    def latest(self, service):
        return [one for one in self.accounts if one.service == service][-1]

    def runs(self):
        return {name: target.runs.read_text().split() for name, target in self.targets.items()}

    @rule(person=people, service=services, fault=faults, steerers=st.sets(people, max_size=2))
    def propose(self, person, service, fault, steerers=frozenset()):
        target, steerers = self.targets[service], steerers - {person}
        asked = {"user": self.users[person], "action": "restart_service", "arguments": {"name": target.name}}
        if service == "plan":
            steps = [step("restart", target.name), *(step("scale", target.name, replicas=n) for n in (2, 3))]
            asked |= {"action": "run_plan", "arguments": {"steps": steps}}
        origin = asking.Origin(steerers=[(self.users[name], "a note") for name in sorted(steerers)])
        self.attempt(fault, asking.prepare, **asked)
        if made := self.attempt(fault, asking.submit, **asked, reason="It is down.", origin=origin):
            if all(one.pk != made.pk for one in self.accounts):
                facts = self.versions[service], not target.healthy.exists(), made.expires_at
                self.accounts.append(Account(made.pk, service, made.signed_content(), made.digest, *facts))
            if person not in self.latest(service).wanted_by:
                self.latest(service).steered[person] = steerers
            self.latest(service).requesters.add(person)
            self.latest(service).wanted_by.add(person)

    @rule(person=people, service=services, fault=faults)
    def confirm(self, person, service, fault):
        account = self.latest(service)
        if self.attempt(fault, asking.confirm, account.pk, user=self.users[person]):
            assert person in account.wanted_by
            account.steered.pop(person, None)

    @rule(pair=st.permutations(PEOPLE).map(lambda names: names[:2]))
    def reset(self, pair):
        Reset.objects.create(user=self.users[pair[0]], by=self.users[pair[1]])
        self.resets.add(frozenset(pair))

    @rule(signers=st.lists(people, min_size=1, max_size=4), service=services, fault=faults)
    def sign(self, signers, service, fault):
        for person in signers:
            if self.decide(decisions.approve, person, service, fault):
                assert person not in self.latest(service).requesters
                self.latest(service).signers.add(person)

    @rule(person=people, service=services, fault=faults)
    def break_glass(self, person, service, fault):
        if self.decide(decisions.break_glass, person, service, fault):
            assert RULES[service].get("break_glass")
            self.latest(service).alone.add(person)

    def decide(self, how, person, service, fault):
        account = self.latest(service)
        given = {"user": self.users[person], "rationale": RATIONALE}
        accepted = self.attempt(fault, how, account.pk, digest=account.digest, **given)
        if accepted:
            assert person in self.entitled
            assert timezone.now() < account.deadline
            assert not account.barred
            assert not {service, ""} & set(self.frozen)
        return accepted

    @rule(person=people, service=services, fault=faults)
    def refuse(self, person, service, fault):
        account = self.latest(service)
        if self.attempt(fault, decisions.reject, account.pk, user=self.users[person], rationale=RATIONALE):
            account.barred = True

    @rule(person=people, service=services, fault=faults)
    def withdraw(self, person, service, fault):
        account = self.latest(service)
        if self.attempt(fault, asking.withdraw, account.pk, user=self.users[person]):
            account.wanted_by.remove(person)
            account.steered.pop(person, None)
            account.barred = not account.wanted_by

    @rule(person=people, service=services, fault=faults)
    def stop(self, person, service, fault):
        if self.attempt(fault, decisions.stop, self.latest(service).pk, user=self.users[person]):
            self.latest(service).barred = True

    @rule(seconds=st.sampled_from([0, 700, 1800]), swept=st.booleans(), fault=faults)
    def expire(self, seconds, swept, fault):
        self.clock.advance(seconds)
        for task in (
            transitions.expire_overdue,
            transitions.end_stale,
            execution.cancel_unstartable,
        ) * swept:
            self.attempt(fault, task)

    @rule(service=st.sampled_from(["", *RULES]), fault=faults)
    def freeze_or_lift(self, service, fault):
        name = service and self.targets[service].name
        if service in self.frozen:
            if self.attempt(fault, freezing.lift, self.frozen[service].pk, user=self.admin):
                del self.frozen[service]
        elif made := self.attempt(fault, freezing.freeze, user=self.admin, service=name, reason=RATIONALE):
            self.frozen[service] = made

    @rule(person=people)
    def revoke_or_restore(self, person):
        """Behind the back of the user object, as it would be for a request already in flight."""
        self.entitled ^= {person}
        User.objects.filter(pk=self.users[person].pk).update(is_active=person in self.entitled)

    @rule(service=services)
    def edit(self, service):
        self.versions[service] += 1
        target, script = self.targets[service], 'echo "$3" >> "$1"; touch "$2"'
        command = [
            "sh",
            "-c",
            script,
            "sh",
            str(target.runs),
            str(target.healthy),
            f"v{self.versions[service]}",
        ]
        scale = {"command": [*command[:-1], command[-1] + "x{replicas}"], "max": 3, "healthy_within_s": 0}
        reconfigure(target.service, restart={"command": command, "healthy_within_s": 0}, scale=scale)

    @rule(service=services)
    def recover_or_fail(self, service):
        healthy = self.targets[service].healthy
        healthy.unlink() if healthy.exists() else healthy.touch()

    def executions(self):
        return Execution.objects.filter(proposal__in=[one.pk for one in self.accounts]).order_by("pk")

    @rule(crash=crashes, fault=faults)
    def deliver_every_message_ever_sent(self, crash, fault):
        real = service_actions.execute

        def execute(*given):
            outcome = None if crash == "before" else real(*given)
            if crash:
                raise Killed
            return outcome

        for job in self.executions():
            account = next(one for one in self.accounts if one.pk == job.proposal_id)
            before, was_healthy = self.runs(), self.targets[account.service].healthy.exists()
            with patch.object(service_actions, "execute", execute), suppress(Killed):
                self.attempt(fault, work.perform, job._meta.label, job.pk)
            if self.runs() != before:
                self.check_run(account, job, before, was_healthy)
        lapse_leases()
        assert not Execution.objects.filter(state="running").exists()

    def has_quorum(self, account):
        """Enough signers, not all of whom steered it, and none tied by a reset to another or to a requester."""
        signers = (account.signers - account.requesters) & self.entitled
        return any(
            set(group).difference(*account.steered.values())
            and not any(
                {one, other} in self.resets for one in group for other in {*group, *account.requesters}
            )
            for group in combinations(signers, RULES[account.service]["quorum"])
        )

    def check_run(self, account, job, before, was_healthy):
        service = account.service
        assert self.has_quorum(account) or account.alone & self.entitled, "promise 1"
        assert not account.barred, "promise 1"
        assert not {service, ""} & set(self.frozen), "promise 1"
        assert job.step == account.runs + 1, "promise 3"
        assert self.runs() == before | {service: [*before[service], account.words[account.runs]]}, "promise 2"
        assert account.runs or not (account.was_down and was_healthy), "promise 2"
        account.runs += 1
        assert Entry.objects.filter(proposal=account.pk, event="action.started").count() == job.step, (
            "promise 4"
        )
        self.seen[f"step {job.step}"] += 1

    @rule(person=people, service=services, succeeded=st.booleans(), fault=faults)
    def settle(self, person, service, succeeded, fault):
        given = {"user": self.users[person], "succeeded": succeeded, "rationale": RATIONALE}
        self.attempt(fault, decisions.settle, self.latest(service).pk, **given)

    @initialize(service=services, early=upsets, late=upsets, crash=crashes)
    def begin(self, service, early, late, crash):
        self.whole_loop(service, early, late, crash)

    @rule(service=services, early=upsets, late=upsets, crash=crashes)
    def whole_loop(self, service, early, late, crash):
        """Single steps seldom line up into a run. This does, with an upset before or after the signing."""
        upset = {
            None: lambda: None,
            "edit": lambda: self.edit(service),
            "recover": lambda: self.recover_or_fail(service),
            "revoke": lambda: self.revoke_or_restore("ben"),
            "freeze": lambda: self.freeze_or_lift(service, None),
            "expire": lambda: self.expire(1800, False, None),
            "refuse": lambda: self.refuse("dov", service, None),
            "withdraw": lambda: self.withdraw("ann", service, None),
            "steer": lambda: self.propose("dov", service, None, {"ben", "cat"}),
            "reset": lambda: self.reset(["ben", "cat"]),
            "stop": lambda: self.stop("ann", service, None),
        }
        self.propose("ann", service, None)
        upset[early]()
        self.sign(["ann", "ben"], service, None)
        self.sign(["ben", "cat"], service, None)
        if service == "plan":  # so that the upset, or a crash before the next step begins, falls between two
            self.deliver_every_message_ever_sent(None, None)
            self.deliver_every_message_ever_sent(None, "killed")
        upset[late]()
        for _ in self.latest(service).words:
            self.deliver_every_message_ever_sent(crash, None)

    @invariant()
    def only_a_worker_runs_anything(self):
        assert sum(map(len, self.runs().values())) == sum(one.runs for one in self.accounts)

    @invariant()
    def what_was_shown_never_changes_and_the_log_tells_the_state(self):
        mine = [target.service.pk for target in self.targets.values()]
        rows = list(Proposal.objects.filter(service__in=mine).select_related("requested_by").order_by("pk"))
        assert [(row.signed_content(), row.digest) for row in rows] == [
            (one.shown, one.digest) for one in self.accounts
        ]
        statuses, deciders, frozen = {}, set(), set()
        health = {target.name: "down" for target in self.targets.values()}
        for entry in Entry.objects.filter(seq__gte=self.first_seq).order_by("seq"):
            data = entry.data
            if status := data.get("settled_as") or STATUS_AFTER.get(entry.event):
                statuses[entry.proposal] = status
            if entry.event in ("proposal.signed", "proposal.approved", "proposal.rejected"):
                deciders.add((entry.proposal, entry.actor))
            if entry.event.startswith("freeze."):
                frozen ^= {entry.service or None}
            if "after" in data:
                health[entry.service] = data["after"]["status"]
        assert statuses == {row.pk: row.status for row in rows}
        assert deciders == set(
            Decision.objects.filter(proposal__in=rows).values_list("proposal", "user__username")
        )
        assert frozen == set(Freeze.objects.values_list("service__name", flat=True))
        assert health == dict(Service.objects.filter(pk__in=mine).values_list("name", "status"))
        ran_through = Entry.objects.filter(event="action.succeeded").values_list("proposal", flat=True)
        assert all(one.runs == len(one.words) for one in self.accounts if one.pk in ran_through)
        self.seen.update(statuses.values())


@pytest.mark.system
@pytest.mark.no_cover
def test_the_promises_hold(db, tmp_path, clock, monkeypatch):
    monkeypatch.setattr("core.jobs.leases.renewing", nullcontext)  # a killed process renews nothing
    seen = Counter()
    # Each at least once, whatever chance draws.
    loops = [("two", upset, None) for upset in UPSETS if upset != "stop"]
    for loop in loops + [("plan", None, upset) for upset in (None, "stop", "freeze", "edit")]:
        machine = Approvals(tmp_path, clock, seen)
        machine.whole_loop(*loop, None)
        machine.what_was_shown_never_changes_and_the_log_tells_the_state()
        machine.teardown()
    run_state_machine_as_test(
        lambda: Approvals(tmp_path, clock, seen),
        settings=settings(
            max_examples=int(os.environ.get("PROMISES_EXAMPLES", 20)),
            stateful_step_count=12,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    # Or the machine would have proved little.
    assert set(seen) >= {
        "step 1",
        "step 3",
        "succeeded",
        "unknown",
        "rejected",
        "withdrawn",
        "expired",
        "stale",
    }
