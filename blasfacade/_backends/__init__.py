"""Who computes? A back end is handed valid jobs only."""
