"""Importing orders from a file."""
