"""The demo's shop: its people and keys, and a week of invented trade."""
