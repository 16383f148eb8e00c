"""Control charts: measures each update's new rows, and says what has shifted."""
