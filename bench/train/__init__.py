"""The one training loop, a tick at a time."""
