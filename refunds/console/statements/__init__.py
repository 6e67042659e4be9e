"""The pages for statements, duplicates and linking a payment."""
