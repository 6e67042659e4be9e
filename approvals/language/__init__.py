"""The languages that customers are written to in. Each but English has a catalogue here."""
