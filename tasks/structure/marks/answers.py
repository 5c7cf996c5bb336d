"""What the word at a tick box, or the heading of a column of them, answers."""

from enum import Enum, auto

from chartlake.records.marks import Marking


class Answer(Enum):
    """What a tick at these words says about its subject."""

    YES = auto()
    NO = auto()
    STOP = auto()
    HOLD = auto()
    UNKNOWN = auto()
    """The form itself says that it is not known."""
    TIME = auto()
    """A time of day, which says nothing about whether the row applies."""
    OTHER = auto()


MARKINGS = {Answer.YES: None, Answer.NO: Marking.UNTICKED, Answer.STOP: Marking.STOPPED, Answer.HOLD: Marking.HELD}

_WORDS = {
    Answer.YES: "yes|y|是|有",
    Answer.NO: "no|n|否|无|無",
    Answer.UNKNOWN: "unknown|unsure|not sure|don't know|not known|n/a|na|不详|不詳|未知|不确定|不清楚|不适用",
}
_HEADINGS = {
    Answer.YES: "yes/no|y/n|answer|response|present|current|active|taking|currently taking|still taking|continue|cont"
    "|continued|continue at home|continue on discharge|resume|keep|select|selected|tick|check|order|ordered|prescribe"
    "|prescribed|applies|applicable|confirmed"
    "|继续|繼續|继续使用|继续服用|续用|选择|選擇|勾选|选用|是/否|有/无|现用|在用",
    Answer.NO: "absent|never|none|denied|denies|not taking|not present|没有|否认|未用",
    Answer.STOP: "stop|stopped|discontinue|discontinued|d/c|dc|cease|ceased|cancel|cancelled|停|停用"
    "|停止|停药|停藥|已停",
    Answer.HOLD: "hold|held|on hold|withhold|withheld|pause|paused|suspend|suspended|暂停|暫停|暂缓",
    Answer.TIME: "am|pm|morning|breakfast|noon|midday|lunch|afternoon|evening|dinner|supper|tea|teatime|night"
    "|bedtime|bed|早|中|午|晚|早上|早晨|上午|中午|下午|晚上|睡前",
}
_BY_WORD = {word: answer for answer, words in _WORDS.items() for word in words.split("|")}
_BY_HEADING = _BY_WORD | {word: answer for answer, words in _HEADINGS.items() for word in words.split("|")}
ANSWER_WORD = f"(?i:{'|'.join(sorted(_BY_WORD, key=len, reverse=True))})"


def answer_of(heading: str) -> Answer:
    return _BY_HEADING.get(heading.lower().strip(" ?？:：()（）✓√✔"), Answer.OTHER)
