from django.apps import AppConfig
from django.contrib.auth import signals as auth
from django.db.models.signals import post_migrate, pre_migrate


class AuditConfig(AppConfig):
    name = "audit"

    def ready(self) -> None:
        from audit import access, triggers  # need the models, which only now exist

        pre_migrate.connect(triggers.before_migrating, sender=self)
        post_migrate.connect(triggers.after_migrating, sender=self)
        auth.user_logged_in.connect(access.signed_in)
        auth.user_logged_out.connect(access.signed_out)
        auth.user_login_failed.connect(access.sign_in_failed)
