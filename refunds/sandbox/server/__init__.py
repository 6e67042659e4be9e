"""A payment processor with its own books and switchable faults. It shares no code with the desk that it judges."""
