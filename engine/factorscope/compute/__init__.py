"""CSR matrices, the thread pool, linear algebra, memory limits and the cluster."""
