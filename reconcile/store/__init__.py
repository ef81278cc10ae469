"""The one owner of what a run keeps on disk."""
