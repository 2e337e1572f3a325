"""How other programs reach the agent, and how it reaches theirs: MCP and A2A, both on JSON-RPC."""
