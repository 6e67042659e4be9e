from django.apps import AppConfig


class MailboxConfig(AppConfig):
    name = "refunds.connectors.mailbox"

    def ready(self) -> None:
        from refunds.channels.contract import CONNECTORS
        from refunds.connectors.mailbox.helpdesk import Mailbox

        CONNECTORS["email"] = Mailbox
