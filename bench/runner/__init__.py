"""One run's life: its job, training between evaluations, scores, history and checkpoints."""
