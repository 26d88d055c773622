"""Files to hand to others. Each has been through disclosure control."""
