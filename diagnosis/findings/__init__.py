"""What was found about each incident, and the cause that a person recorded."""
