from chartlake.document_cache import document_cache, one_document


def counted():
    asked = []

    @document_cache
    def shout(text, mark=""):
        asked.append(text)
        return text.upper() + mark

    return shout, asked


def test_an_answer_is_worked_out_once_for_a_document():
    shout, asked = counted()
    with one_document():
        assert [shout("a"), shout("a"), shout("a", "!")] == ["A", "A", "A!"]
    assert asked == ["a", "a"]


def test_nothing_is_kept_after_a_document_or_outside_one():
    shout, asked = counted()
    for _ in range(2):
        with one_document():
            shout("a")
        shout("a")
    assert len(asked) == 4


def test_a_long_text_is_not_kept():
    shout, asked = counted()
    with one_document():
        assert shout("a" * 1000) == shout("a" * 1000)
    assert len(asked) == 2
