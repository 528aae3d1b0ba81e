"""Operators that are faster than PyTorch's on a CPU, and number formats. They need only torch."""
