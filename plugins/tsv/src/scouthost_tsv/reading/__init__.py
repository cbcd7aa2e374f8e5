"""From a file to its rows. Every kind of file first becomes lines of tab-separated cells, which are then read alike."""
