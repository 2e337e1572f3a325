"""The built-in tools. As in a team's own folder, each public function of each module here is one."""

from agent.tools.functions import tool

READ = {"side_effect": "read", "risk": "low", "owner": "seconder"}
read = tool(**READ)
