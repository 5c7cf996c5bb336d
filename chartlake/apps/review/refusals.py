"""Why a reviewer's request was not carried out. These messages go to the reviewer alone, and to no log."""

from chartlake.apps.review.wording import Message
from chartlake.errors import ChartlakeError


class Refusal(ChartlakeError):
    """An error in English and Chinese."""

    def __init__(self, *messages: Message) -> None:
        super().__init__(" ".join(message.english for message in messages))
        self.chinese = "".join(message.chinese for message in messages)


class InvalidDecision(Refusal):
    """A reviewer's decision that cannot be right."""


class UnusualDecision(InvalidDecision):
    """A decision that is unlikely or overrules a colleague, and is saved only if the reviewer confirms it."""


class StaleDecision(Refusal):
    """The row has changed or gone since the reviewer loaded it."""

    def __init__(self) -> None:
        super().__init__(Message("This has changed, or someone else has decided it. Nothing was saved; look again."))
