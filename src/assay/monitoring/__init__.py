"""Shows the state of a lake: queries, history, alerts, control charts, lineage, traces and advice."""
