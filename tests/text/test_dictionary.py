"""Chinese words and their English."""

from memoryd.text.dictionary import translate


def test_the_longest_word_wins_and_single_characters_are_skipped():
    assert [word for word, _ in translate("我的用户名和密码")] == ["用户名", "密码"]


def test_senses_are_terms_without_remarks_and_measure_words():
    assert dict(translate("文件插件")) == {"文件": ["document", "file"], "插件": ["plugin"]}


def test_other_scripts_have_no_words():
    assert not list(translate("차는지하에"))
