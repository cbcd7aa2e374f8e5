"""From the text of a patch to what it asks of each file. Nothing here looks at the project."""
