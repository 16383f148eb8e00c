"""How each kind of flow is refreshed. `refresh.py` chooses, and `flow_update.py` follows it."""
