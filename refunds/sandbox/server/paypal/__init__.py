"""PayPal's wire protocol: its routes, errors, resources, webhooks, search and activity download."""
