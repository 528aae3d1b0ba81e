"""Results as data frames, and what statistics make of them."""
