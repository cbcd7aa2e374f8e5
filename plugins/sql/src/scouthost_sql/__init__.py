"""SQL over data files and job results. The plugin offers the task `sql_query`, and no Python names."""
