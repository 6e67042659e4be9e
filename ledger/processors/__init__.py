"""One small adapter for each processor. `contract` says what they must do, and `registry` finds them."""
