"""From a fitted model to answers: queries, candidate filters, top-N lists and explanations."""
