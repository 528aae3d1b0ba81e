"""The checks of `bench doctor`. Only `trials` imports torch, in processes of its own."""
