"""scouthost's manual, with tools that find, read and write documentation."""
