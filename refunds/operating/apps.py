from django.apps import AppConfig
from django.core import checks


class OperatingConfig(AppConfig):
    name = "refunds.operating"

    def ready(self) -> None:
        from refunds.operating.safety import check_settings

        checks.register(check_settings, checks.Tags.security, deploy=True)
