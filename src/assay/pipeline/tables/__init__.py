"""Works out a table's kind, schema, generated columns and expectations from its declaration."""
