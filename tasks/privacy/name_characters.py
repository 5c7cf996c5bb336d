"""The characters of Chinese names, by how strongly each speaks for a name."""

from chartlake.tasks.privacy.words import chinese_characters, chinese_words

COMPOUND = chinese_words("compound_surnames")
CLEAR = chinese_characters("clear_surnames") | COMPOUND
FREQUENT = CLEAR | chinese_characters("frequent_surnames")
SURNAMES = FREQUENT | chinese_characters("other_surnames")
GRAMMAR = chinese_characters("grammar_surnames")
GIVEN = chinese_characters("given_characters")
PLAIN = chinese_characters("plain_characters")
