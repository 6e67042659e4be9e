"""Adyen's wire protocol: the refund route of its Checkout API, its errors, webhooks and settlement report."""
