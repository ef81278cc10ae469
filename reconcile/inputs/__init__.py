"""Users' files, read into one validated study."""
