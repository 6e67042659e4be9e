"""What the shop, its agent and its staff do in each scenario. They act over HTTP, and only read the database."""
