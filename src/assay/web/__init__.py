"""The web UI and the report: HTML for what `monitoring` knows."""
