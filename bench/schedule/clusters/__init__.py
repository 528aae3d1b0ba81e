"""The back ends for Slurm and Ray."""
