"""How a tool that is defined in YAML alone is reached: by a request, or by running a program."""
