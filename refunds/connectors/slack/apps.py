from django.apps import AppConfig


class SlackConfig(AppConfig):
    name = "refunds.connectors.slack"

    def ready(self) -> None:
        from refunds.channels.contract import CONNECTORS
        from refunds.connectors.slack.chat import Slack

        CONNECTORS["slack"] = Slack
