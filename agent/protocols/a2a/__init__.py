"""The Agent2Agent protocol: another agent asks ours, as a person would in a conversation."""
