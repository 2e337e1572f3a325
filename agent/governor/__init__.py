"""Every tool call, from every caller, goes through `agent.governor.sequence.submit`."""
