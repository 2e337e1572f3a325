"""What people do about an incident: being told, taking it, merging, closing, and what comes afterwards."""
