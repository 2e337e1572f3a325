"""What one line says: its carrier, time, level and message, and whether it is part of a trace."""
