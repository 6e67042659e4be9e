"""WooCommerce keeps the orders and the books, and is never asked to pay. See docs/woocommerce.md."""
