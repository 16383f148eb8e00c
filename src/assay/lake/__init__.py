"""Delta tables, transactions and the journal. The lake owns every commit."""
