from django.apps import AppConfig


class WooCommerceConfig(AppConfig):
    name = "refunds.connectors.woocommerce"

    def ready(self) -> None:
        from ledger.processors.registry import ADAPTERS
        from refunds.connectors.woocommerce.adapter import WooCommerce

        ADAPTERS["woocommerce"] = WooCommerce
