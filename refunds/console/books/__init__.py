"""The Books section: the close, and the ways in for orders and statements."""
