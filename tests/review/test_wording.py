"""Every text of the review page has its Chinese."""

import ast
import re
from string import Formatter

from chartlake.apps.review import scans
from chartlake.apps.review.wording import DECIDED, KINDS, STATIC, label_of, translations
from chartlake.records.clinical import Assertion, DocType, MentionKind
from chartlake.settings import Settings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.pages.reading import doubts
from chartlake.tasks.review.values import EDITABLE


def messages_in(source):
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    firsts = (call.args[0] for call in calls if getattr(call.func, "id", "") == "Message")
    return [first.value for first in firsts if isinstance(first, ast.Constant) and first.value]


def test_every_text_has_its_chinese():
    texts = [*KINDS.values(), *DECIDED.values()]
    texts += re.findall(r'data-(?:text|label)="([^"]+)"', (STATIC / "index.html").read_text())
    texts += [text for file in STATIC.glob("*.js") for text in re.findall(r'\bt\("([^"]+)"', file.read_text())]
    texts += [text for file in STATIC.parent.glob("*.py") for text in messages_in(file.read_text())]
    names = [*DocType, *Assertion, *MentionKind, *load_vocabulary(Settings()).field_names]
    names += [column for columns in EDITABLE.values() for column in columns]
    texts += [label_of(name) for name in names if name != Assertion.UNEXPLAINED]
    for module in (scans, doubts):
        texts += [text for name, text in vars(module).items() if name.isupper() and isinstance(text, str)]
    assert len(texts) > 200 and sorted(set(texts) - translations().keys()) == []


def test_both_languages_have_the_same_placeholders():
    for pair in translations().items():
        english, chinese = ({name for _, name, _, _ in Formatter().parse(text) if name} for text in pair)
        assert english == chinese, pair
