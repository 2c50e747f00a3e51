"""numba kernels: arrays in, arrays out. Each releases the GIL, so that a `Pool` can run it on several threads."""
