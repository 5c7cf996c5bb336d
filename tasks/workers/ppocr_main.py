"""The program that holds ppocr's models on one GPU."""

from functools import partial

from chartlake.models.registry import load_networks
from chartlake.tasks.workers.channel import Actions, Channel
from chartlake.tasks.workers.shared_networks import answer


def _actions(channel: Channel) -> Actions:
    with channel.loading():
        return {"answer": partial(answer, load_networks(channel.settings))}


if __name__ == "__main__":
    Channel().serve(_actions)
