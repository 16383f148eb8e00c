"""Shows a lake's state: queries, history, alerts, control charts, lineage, traces and advice."""
