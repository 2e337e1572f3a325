"""The project: settings, routes, the command line and process start-up."""
