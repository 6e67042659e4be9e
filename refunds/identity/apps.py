from django.apps import AppConfig


class IdentityConfig(AppConfig):
    name = "refunds.identity"

    def ready(self) -> None:
        from refunds.identity import authenticators, sessions  # noqa: F401  They listen to allauth.
