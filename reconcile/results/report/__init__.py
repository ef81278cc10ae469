"""report.html: the whole study in one page that needs no network."""
