from importlib import import_module

from django.apps import AppConfig


class DeskConfig(AppConfig):
    name = "refunds.config"

    def ready(self) -> None:
        # Any process may queue a task, so each needs the configured Celery app.
        import_module("refunds.config.celery")
