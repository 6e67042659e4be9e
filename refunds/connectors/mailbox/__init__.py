"""A mailbox, as the helpdesk of a shop that has none."""
