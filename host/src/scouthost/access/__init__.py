"""Which paths tools may read and write."""
