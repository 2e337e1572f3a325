"""Procedures for the agent, as SKILL.md files. They are only ever read: no script in a skill is run."""
