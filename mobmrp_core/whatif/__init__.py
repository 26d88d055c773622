"""What-if questions, answered from a fit that is already made."""
