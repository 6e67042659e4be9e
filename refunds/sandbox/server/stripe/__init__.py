"""Stripe's wire protocol. Nothing outside this package knows how Stripe spells a request, a reply or an event."""
