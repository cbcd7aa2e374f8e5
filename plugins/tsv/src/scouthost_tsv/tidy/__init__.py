"""Files as tidy rows: a row for each record, with no key, and a type for each column."""
