"""Questions answered from documents. Its interface is its tasks."""
