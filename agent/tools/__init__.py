"""What a tool is, the registry of them, and the built-in ones."""
