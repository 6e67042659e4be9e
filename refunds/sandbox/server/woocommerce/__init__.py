"""A WooCommerce shop. It keeps orders and refund rows, and its gateways pay through the other stand-ins."""
