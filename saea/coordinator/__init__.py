"""The loop that spends the budget, with its retries, outages, signals and progress."""
