"""Where runs go: processes on this machine, any executor, or a Dask cluster."""
