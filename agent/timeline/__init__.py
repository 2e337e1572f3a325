"""All that happened in an incident, in order, and the postmortem draft made from it."""
