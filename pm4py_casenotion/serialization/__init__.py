"""Model files: archive format, value codec and format migrations."""
