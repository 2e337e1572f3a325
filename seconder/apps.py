from django.apps import AppConfig

from seconder.runtime import broker


class SeconderConfig(AppConfig):
    name = "seconder"

    def ready(self) -> None:
        from seconder import startup  # needs the models, which only now exist

        broker.connect()
        startup.run()
