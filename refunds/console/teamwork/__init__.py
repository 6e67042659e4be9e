"""Owners, snoozes and notes beside a review or a case, and the team's saved replies."""
