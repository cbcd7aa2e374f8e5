"""The kind `test_file`: its names, its validation, and `run_test`."""
