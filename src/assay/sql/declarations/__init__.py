"""The grammar of the statements that declare a pipeline."""
