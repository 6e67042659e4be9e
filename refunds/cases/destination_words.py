"""English words for sending money elsewhere, as alternatives of a pattern.

The rule drafter hands over on them, and a reply explains on them. The reply's net is the wider, since it costs nothing.
"""

METHODS = "card|account|paypal|bank|wallet|visa|mastercard|amex|payment method"
OTHER = "another|other|different|new|second|alternate|alternative|following|his|her|their"
GONE = "closed|expired|cancell?ed|stolen|lost|blocked"
TRANSFERS = "iban|sort code|routing number|(?:bank|wire) transfer|venmo|zelle|cash ?app"
