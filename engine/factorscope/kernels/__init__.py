"""numba kernels: arrays in, arrays out. Each releases the GIL, and `factorscope.compute.pool` spreads them on threads."""
