"""Records as the tools and the API show them."""
