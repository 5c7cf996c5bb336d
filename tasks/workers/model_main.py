"""The program of a model worker: it holds the large model on one GPU."""

from chartlake.models.vlm.family import family_for
from chartlake.tasks.workers.channel import Actions, Channel
from chartlake.tasks.workers.saved_images import with_images_loaded


def _actions(channel: Channel) -> Actions:
    with channel.loading():
        from chartlake.models.vlm.local.backend import LocalBackend

        backend = LocalBackend(family_for(channel.settings.engine, channel.settings), channel.settings)
        backend.warm_up()
    # The cap on tokens bounds a batch. The time limit is for a model that has stopped producing any.
    backend.on_step = channel.report_progress
    return {"generate": lambda requests: backend.generate(with_images_loaded(requests))}


if __name__ == "__main__":
    Channel().serve(_actions)
