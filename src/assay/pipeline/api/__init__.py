"""The calls of `dlt` and `pyspark.pipelines`, and those that Assay adds."""
