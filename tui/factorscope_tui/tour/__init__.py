"""The guided tour: a lesson in matrix factorization, run for real on the data that is open."""
