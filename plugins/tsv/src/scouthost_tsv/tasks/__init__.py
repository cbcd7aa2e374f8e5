"""What each task does with its tables. plugin.py declares the tasks."""
