"""Change data capture: AUTO CDC and APPLY CHANGES, as SCD type 1 or 2, from events or snapshots."""
