"""Training ALS and implicit ALS on a Dask cluster, for an event log that no one process can hold.

The data lives in blocks in a scratch folder that every machine mounts, and Dask only runs the jobs. Each job reads
files and writes new ones, so a job whose worker dies can simply run again. `job.py` has the stages in order:

    source.py      Parquet row groups -> pieces of the log, each read as `fs.load` reads it
    partition.py   pieces -> blocks of users -> the training matrix, by blocks of users and of items
    training.py    alternating least squares, a block at a time, with the kernels of a single machine
    results.py     lists, vectors and test metrics
    workspace.py   the scratch folder, the spreading of jobs, and the output folder that appears whole
"""
