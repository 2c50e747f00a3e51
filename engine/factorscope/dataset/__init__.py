"""The event log and what belongs to it: id vocabularies, feature tables, the scale, filters and splits."""
