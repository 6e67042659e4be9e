"""The REST API under /api/v1. A route parses its input, calls one function and presents the result."""
