"""Where runs happen: in this process, on local workers, or on an executor."""
