"""Files in, checked tables and boundaries out."""
