"""Pages for finding things and starting refunds: search, orders, customers, cases, and each refund's own page."""
