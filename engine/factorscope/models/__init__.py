"""One file a model, on one small base. `registry.py` lists them."""
