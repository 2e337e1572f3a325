#!/usr/bin/env python
"""The same command line as `seconder`."""

from seconder.cli import main

if __name__ == "__main__":
    main()
