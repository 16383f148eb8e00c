"""Tells a query that Sail has finished from one that it has dropped.

If Sail panics, the responses just end, and a write seems to have succeeded. Only a query that is
marked as reattachable ends with a response that says it is complete.
"""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from pyspark.sql.connect import proto
from pyspark.sql.connect.client import SparkConnectClient

from assay.engine.embedded.stalls import StallWatch
from assay.errors import UpdateError
from assay.patches import pyspark as patches


def insist_on_completion(client: SparkConnectClient) -> None:
    """PySpark's own reattaching would do, but it costs a thread and a call for each response."""
    stub: Any = client._stub
    execute = stub.ExecutePlan

    def whole(request: proto.ExecutePlanRequest, **options: Any) -> Iterator[Any]:
        if not (request.plan.HasField("root") or request.plan.command.HasField("write_operation")):
            yield from execute(request, **options)
            return
        request.request_options.add().reattach_options.reattachable = True
        request.operation_id = request.operation_id or str(uuid4())
        complete, watch = False, StallWatch()
        for response in execute(request, **options):
            complete = complete or response.HasField("result_complete")
            if response.WhichOneof("response_type") is None:  # a heartbeat
                watch.check()
            yield response
        release = proto.ReleaseExecuteRequest(
            session_id=request.session_id,
            user_context=request.user_context,
            operation_id=request.operation_id,
            release_all=proto.ReleaseExecuteRequest.ReleaseAll(),
        )
        stub.ReleaseExecute(release, **options)
        if not complete:
            raise UpdateError(
                "The engine stopped in the middle of a query.",
                hint="This is a fault in the engine. RUST_LOG=error shows more.",
            )

    client.set_retry_policies([])  # a connection to Sail that has broken never comes back
    client.disable_reattachable_execute()
    patches.EXECUTE_PLAN.apply({"ExecutePlan": whole}, stub)
