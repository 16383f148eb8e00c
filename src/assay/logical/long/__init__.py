"""Long queries: their limits, and how they are planned in time that grows with their length."""
