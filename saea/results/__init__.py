"""What the evaluations show: the front, a design to pick, diagnostics and predictions."""
