"""The record of a study: its trials and runs, their file, and changes of mind."""
