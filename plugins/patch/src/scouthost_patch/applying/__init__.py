"""From located hunks to new contents, staged in memory until every file is known to be right."""
