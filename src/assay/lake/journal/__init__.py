"""The journal of commits, and the views of it that SQL can query."""
