"""An analyst's work as one value, and as one file."""
