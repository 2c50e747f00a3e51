"""Work that trains and evaluates models: a watched training, stored runs, comparisons, tuning and sweeps."""
