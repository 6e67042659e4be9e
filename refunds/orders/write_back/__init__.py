"""G10: telling a shop of the refunds that the desk has paid elsewhere. Nothing here moves money or settles it."""
