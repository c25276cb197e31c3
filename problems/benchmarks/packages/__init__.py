"""Cases whose physics comes from packages that others wrote. Each module imports its own."""
