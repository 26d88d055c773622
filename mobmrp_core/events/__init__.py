"""Raw call records to per-user metrics, homes and cells."""
