"""Each run as one Slurm job."""
