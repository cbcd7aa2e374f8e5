"""The executor `dask`. It has no public names: use `--executor dask`, or `run(executor="dask")`."""
