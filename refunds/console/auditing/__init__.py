"""The pages for auditors, and for requests about personal data."""
