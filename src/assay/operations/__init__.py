"""Commands that work on a lake as a whole: erase, restore, drop, maintain and verify."""
