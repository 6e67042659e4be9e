"""What a recall needs from outside the authority: its list of order numbers as a file, and its tasks."""
