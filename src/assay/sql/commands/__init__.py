"""The SQL statements of scripts, read into the records that the Python API makes too."""
