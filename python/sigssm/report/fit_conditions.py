"""The report that compares conditions."""
