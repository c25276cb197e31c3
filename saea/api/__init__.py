"""What users call from Python: minimize, Study, load and Result."""
