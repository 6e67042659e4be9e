"""How a team shares its work: owners, snoozes, notes, saved replies and a target time. None of it is authority."""
