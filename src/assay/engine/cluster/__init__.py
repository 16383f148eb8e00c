"""Apache Spark as the engine, over Spark Connect."""
