from django.apps import AppConfig


class WriteBackConfig(AppConfig):
    name = "refunds.orders.write_back"

    def ready(self) -> None:
        from refunds.notices import events
        from refunds.orders.syncing import shop_orders
        from refunds.orders.write_back import waking

        events.SUBSCRIBERS.append(waking.follow_events)
        shop_orders.WATCHERS.append(waking.follow_rows)
