"""Takes a message apart, so that no word of it is passed over."""
