from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from chartlake.errors import Stopped
from chartlake.models.vlm.batching import BatchQueue, batches_of
from chartlake.models.vlm.generation import Completion, Finish, Request

NEVER = 10**8


def request(height, width, name="", **options):
    return Request(images=(np.zeros((height, width, 3), np.uint8),), prompt=name, max_new_tokens=1, **options)


def answer(batch):
    for entry in batch:
        entry.answer.set_result(Completion(text=entry.request.prompt, finish=Finish.STOP))
    return sorted(entry.request.prompt for entry in batch)


def test_inputs_are_grouped_by_orientation_and_size():
    sizes = [(140, 100), (100, 140), (150, 100), (100, 100), (420, 300), (100, 150), (105, 100), (145, 100)]
    assert sorted(batches_of([request(*size) for size in sizes], 2)) == [[0, 7], [1, 5], [2], [3, 6], [4]]


def test_a_full_batch_closes_at_once_across_callers_and_an_urgent_request_does_not_wait():
    queue = BatchQueue(3, NEVER)
    with ThreadPoolExecutor(3) as callers:
        first = callers.submit(queue.generate, [request(20, 10, "a"), request(10, 20, "lone"), request(20, 10, "b")])
        second = callers.submit(queue.generate, [request(20, 10, "c")])
        assert answer(queue.take()) == ["a", "b", "c"]
        assert [each.text for each in second.result()] == ["c"]
        callers.submit(queue.generate, [request(10, 10, "now", is_urgent=True)])
        assert answer(queue.take()) == ["now"]
        queue.close()
        with pytest.raises(Stopped):
            first.result()
    assert queue.take() == []


def test_a_batch_that_stays_short_closes_at_its_timeout():
    queue = BatchQueue(8, 20)
    with ThreadPoolExecutor(1) as callers:
        callers.submit(queue.generate, [request(20, 10, "a"), request(20, 10, "b")])
        assert answer(queue.take()) == ["a", "b"]
