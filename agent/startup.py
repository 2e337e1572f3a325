"""What every process does once. A mistake in the agent's settings or tools stops it here, not at 3 a.m."""

from django.conf import settings

from agent import clearances, investigations, model_choice, turns
from agent.governor import approval, judge, policy, signed
from agent.skills import library
from agent.tools import folder, registry
from approvals.signals import proposal_asked, proposal_changed, proposal_rechecked
from incidents.signals import alerts_changed, delivery_stored, incident_opened


def run() -> None:
    model_choice.configured()
    judge.check_settings()
    library.skills()
    registry.load()
    add_the_operators_tools()
    proposal_asked.connect(approval.gate)
    proposal_rechecked.connect(approval.bar)
    proposal_changed.connect(turns.hear_of_proposal)
    incident_opened.connect(investigations.hear_of_incident)
    delivery_stored.connect(investigations.hear_of_delivery)
    alerts_changed.connect(clearances.hear_of_alerts)


def add_the_operators_tools() -> None:
    for tool in folder.load(settings.AGENT_TOOLS_DIR) if settings.AGENT_TOOLS_DIR else ():
        signed.offer(tool)
    policy.check_names()
    signed.offer_guarded_reads()
