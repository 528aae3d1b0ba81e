"""Steps that are compiled, or replayed as CUDA graphs."""
