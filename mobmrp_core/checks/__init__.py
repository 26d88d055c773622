"""Who is missing from the data, and whether the model holds."""
