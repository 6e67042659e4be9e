"""Recalls: drafting one, approving its preview, and following it."""
