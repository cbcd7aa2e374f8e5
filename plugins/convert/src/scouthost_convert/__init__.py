"""PDF and HTML to Markdown, and downloads. Its interface is its tasks."""
