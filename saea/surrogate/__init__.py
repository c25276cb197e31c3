"""Gaussian processes (the RBF models), their validation, and the two gates."""
