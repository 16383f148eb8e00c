"""One file system for folders and buckets."""
