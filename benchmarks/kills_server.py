"""The tests' fork server for `kills`. It has also loaded the OCR models, and made one run on an empty source."""

import gc
import socket
import sys
from unittest.mock import patch

from chartlake.flows.pipeline import Pipeline
from chartlake.models.registry import load_engine
from chartlake.processes import collect_garbage_rarely
from tests.support.fork_server import serve, warm_up
from tests.support.runs import request_for

if __name__ == "__main__":
    listener, source, lake = sys.argv[1:]
    collect_garbage_rarely()
    warm_up()
    # With one thread, the models have no pool of threads that a fork would lose.
    request = request_for(source, lake, engine_threads=1)
    Pipeline(request).run()
    engine = load_engine(request.settings)
    gc.freeze()
    with patch("chartlake.tasks.workers.engines.load_engine", lambda *_: engine):
        serve(socket.socket(fileno=int(listener)))
