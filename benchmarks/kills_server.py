"""The tests' fork server for `kills`. It has also loaded the OCR libraries, and made one run on an empty source."""

import gc
import socket
import sys

from chartlake.flows.pipeline import Pipeline
from chartlake.models.registry import load_engine
from chartlake.processes import collect_garbage_rarely
from tests.support.fork_server import serve, warm_up
from tests.support.runs import request_for

if __name__ == "__main__":
    listener, source, lake = sys.argv[1:]
    collect_garbage_rarely()
    warm_up()
    request = request_for(source, lake)
    Pipeline(request).run()
    load_engine(request.settings)
    gc.freeze()
    serve(socket.socket(fileno=int(listener)))
