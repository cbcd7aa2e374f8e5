"""Results that know how they were made: recipes, and `status`, `refresh`, `reproduce` and `export`."""
