"""What every process does once: the one place where a lower package is given a higher one's checks and receivers.

A mistake in the agent's settings or tools stops the process here, and not during an incident.
"""

from django.conf import settings
from django.db.models.signals import post_save

from agent import auto_resolve, investigations, model_choice
from agent.chat import turns
from agent.findings import permits, refreshing, weighing
from agent.governor import approval, judge, policy
from agent.skills import library
from agent.tools import folder, registry
from approvals import hooks, notifying
from approvals.operations import runbook_plans
from diagnosis.findings import notifying as findings
from diagnosis.findings.actions import finding_made
from incidents.changes.models import Change
from incidents.loading import runbooks
from incidents.response.notifying import IncidentSubject, UpdateSubject
from incidents.signals import alerts_changed, delivery_stored, incident_opened
from notifications import subjects
from seconder import tool_operations


def run() -> None:
    model_choice.configured()
    judge.check_settings()
    library.skills()
    registry.load()
    add_the_operators_tools()
    hooks.on_request[:] = [approval.check_request]
    hooks.on_read[:] = [permits.check_read]
    hooks.on_recheck[:] = [approval.recheck]
    runbooks.checks[:] = [runbook_plans.read]
    subjects.registry["proposal"] = notifying.ProposalSubject
    subjects.registry["incident"] = IncidentSubject
    subjects.registry["update"] = UpdateSubject
    subjects.registry[findings.SUBJECT] = findings.FindingSubject
    hooks.proposal_changed.connect(turns.on_proposal)
    incident_opened.connect(investigations.on_incident)
    delivery_stored.connect(investigations.on_delivery)
    alerts_changed.connect(auto_resolve.on_alerts)
    hooks.cautions, hooks.anomalies = weighing.cautions, weighing.anomalies
    alerts_changed.connect(refreshing.on_alerts)
    post_save.connect(refreshing.on_change, sender=Change)
    hooks.proposal_changed.connect(refreshing.on_proposal)
    finding_made.connect(investigations.on_finding)
    finding_made.connect(findings.on_finding)


def add_the_operators_tools() -> None:
    for tool in folder.load(settings.AGENT_TOOLS_DIR) if settings.AGENT_TOOLS_DIR else ():
        tool_operations.offer(tool)
    policy.check_names()
    tool_operations.offer_guarded_reads()
