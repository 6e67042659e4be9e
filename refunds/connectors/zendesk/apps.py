from django.apps import AppConfig


class ZendeskConfig(AppConfig):
    name = "refunds.connectors.zendesk"

    def ready(self) -> None:
        from refunds.channels.contract import CONNECTORS
        from refunds.connectors.zendesk.helpdesk import Zendesk

        CONNECTORS["zendesk"] = Zendesk
