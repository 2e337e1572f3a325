"""What people and the agent write down on an incident."""
