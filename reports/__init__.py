"""An incident's timeline, health chart and postmortem, and the report on how incidents and approvals went."""
