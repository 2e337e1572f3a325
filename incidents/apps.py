from importlib import import_module

from django.apps import AppConfig


class IncidentsConfig(AppConfig):
    name = "incidents"

    def import_models(self) -> None:
        """Django looks only in `incidents.models`."""
        super().import_models()
        for package in ("alerts", "changes", "loading", "notes", "oncall", "response", "runbooks"):
            import_module(f"incidents.{package}.models")
