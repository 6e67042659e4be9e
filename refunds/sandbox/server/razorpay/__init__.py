"""Razorpay's wire protocol: its routes, errors, entities, webhooks and settlement report."""
