from django.apps import AppConfig

from seconder import broker


class SeconderConfig(AppConfig):
    name = "seconder"

    def ready(self) -> None:
        broker.connect()
