"""Dask: bring each series' rows together, settle the schema once, and run the local code on each partition.

Unless a fit is persisted, nothing is held between steps. A table is a lazy map over the partitions, which fits each
again as it goes, so a worker's memory depends on the size of a partition and not on the size of the data.
"""
