"""What happens to the signals between the instruments' connectors and the radar's image."""
