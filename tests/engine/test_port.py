"""Only Assay reaches its embedded engine. Each test connects to an engine that it has started."""

import socket
import subprocess
import sys
from contextlib import closing

import pytest

from assay.engine.embedded import port, server
from assay.engine.engine import Engine
from assay.errors import UpdateError
from assay.logical import build


def port_of(engine):
    return int(engine.connection.endpoint.rpartition(":")[2])


def numbers(engine):
    return engine.spark.range(3)._plan.plan(engine.spark.client)


def test_the_port_takes_no_connection_and_no_other_listener(engine):
    address = (port.HOST, port_of(engine))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
    with pytest.raises(OSError, match="in use"):
        socket.create_server(address)


def test_a_session_that_closes_leaves_the_others_working(engine):
    with closing(Engine()) as other:
        assert port_of(other) == port_of(engine)
    assert engine.count(numbers(engine)) == 3


def test_a_broken_connection_is_an_error_and_the_next_session_has_a_new_server(monkeypatch):
    monkeypatch.setattr(server, "_servers", [])  # the other tests keep theirs
    with closing(Engine()) as broken:
        plan = build.limit(numbers(broken), 2)
        assert broken.count(plan) == 2
        for one in port._sockets():
            if port._far_end(one) == (port.HOST, port_of(broken)):
                one.shutdown(socket.SHUT_RDWR)
        with pytest.raises(UpdateError, match="connection to the engine was lost"):
            broken.count(plan)
        assert broken.has_expired()
    with closing(Engine()) as fresh:
        assert port_of(fresh) != port_of(broken)
        assert fresh.count(plan) == 2


# The visitor is given all the time that it needs, between listening and closing.
EARLY_VISIT = '''
import subprocess, sys, time
from assay.engine.embedded import port, server

VISITOR = """
import grpc, sys
channel = grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}")
ask = channel.unary_unary("/spark.connect.SparkConnectService/Config")
try:
    ask(bytes.fromhex(sys.argv[2]))
    print("answered")
except grpc.RpcError:
    print("cut off")
"""

def close_late(number):
    from pyspark.sql.connect import proto
    request = proto.ConfigRequest(session_id="0" * 32, operation={"get_all": {}})
    arguments = [str(number), request.SerializeToString().hex()]
    visitors.append(subprocess.Popen([sys.executable, "-c", VISITOR, *arguments]))
    while not sys.meta_path[-1].is_asked and visitors[0].poll() is None:
        time.sleep(0.01)
    return port.close_port(number)

visitors, server.close_port = [], close_late
for attempt in range(2):
    try:
        server.embedded_channel()
    except port.IntrusionError:
        visitors[0].wait()
        print("refused", flush=True)
'''


def test_a_program_that_connects_before_the_port_closes_gets_no_answer():
    done = subprocess.run(
        [sys.executable, "-c", EARLY_VISIT], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.splitlines() == ["cut off", "refused", "refused"], done.stderr
