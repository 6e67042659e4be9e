from django.apps import AppConfig


class ChannelsConfig(AppConfig):
    name = "refunds.channels"

    def ready(self) -> None:
        from refunds.channels import waking
        from refunds.notices import events

        events.SUBSCRIBERS.append(waking.follow_events)
