"""The sections of the site. Each module has its `ROUTES`."""
