"""Looking into data and fitted models: the map, titles, anomalies, and help for a newcomer."""
