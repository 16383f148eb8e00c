"""What scripts ask of classic Spark out of habit, and that needs no JVM to answer."""

import os
from types import SimpleNamespace

import pyspark
from pyspark.sql import DataFrame

from assay.databricks.unsupported import Refusing
from assay.engine.session.catalog import SessionCatalog
from assay.engine.session.conf import Conf
from assay.engine.session.user_session import NO_RDDS


class SparkContext(Refusing):
    def __init__(self, name: str, conf: Conf) -> None:
        super().__init__("sparkContext", NO_RDDS)
        self.appName, self.master, self.uiWebUrl = name, "local", None
        self.applicationId, self.version = f"local-{os.getpid()}", pyspark.__version__
        self.defaultParallelism = os.cpu_count() or 1
        self.setLogLevel = self.setCheckpointDir = self.setJobDescription = lambda value: None
        self.getConf = lambda: SimpleNamespace(
            get=lambda key, default=None: conf.get(key, default),
            getAll=lambda: list(conf.getAll.items()),
        )
        # The value goes along with each function that uses it.
        self.broadcast = lambda value: SimpleNamespace(
            value=value, unpersist=lambda blocking=False: None, destroy=lambda blocking=False: None
        )


class JavaSession(Refusing):
    """Before Spark 3.3, only the JVM could say whether a table exists."""

    def __init__(self, catalog: SessionCatalog) -> None:
        super().__init__("spark._jsparkSession", NO_RDDS)
        tables = Refusing("spark._jsparkSession.catalog()", "Use spark.catalog.")
        vars(tables).update(
            tableExists=lambda *names: catalog.tableExists(".".join(names)),
            databaseExists=catalog.databaseExists,
        )
        self.catalog = lambda: tables


class Rdd(Refusing):
    """Before Spark 3.3, only an RDD could say whether it is empty."""

    def __init__(self, rows: DataFrame) -> None:
        super().__init__("rdd", NO_RDDS)
        self.isEmpty = rows.isEmpty
