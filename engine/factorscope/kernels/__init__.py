"""numba kernels: arrays in, arrays out. Each releases the GIL, and `factorscope.pool` spreads them on threads."""
