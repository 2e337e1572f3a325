"""The Model Context Protocol, both ways: our reads for other agents, and another server's tools for ours."""
