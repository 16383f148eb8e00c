"""What `plan --diff` shows: the published tables against those of a dry run."""
