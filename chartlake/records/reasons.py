"""Why a row is not accepted: stable codes, with their English and Chinese wording."""

from chartlake.records.worded_code import WordedCode


class Reason(WordedCode):
    """A value of `reason_codes`. A code keeps its meaning in every release; its wording may change."""

    # Reading.
    UNREAD = "unread", "a value belongs here, but none could be read", "此处应有数值，但未能读出"
    SECOND_READING_DIFFERS = "second_reading_differs", "a second reading differs", "复读结果不一致"
    UNSURE_CHARACTER = "unsure_character", "a character is not sure", "有字符识别不确定"
    UNSURE_NAME = "unsure_name", "a character of the name beside the value is not sure", "数值旁的名称识别不确定"
    LOOK_ALIKE = "look_alike", "a character could be a letter or a digit", "有字符可能是字母，也可能是数字"
    ODD_NUMBER = (
        "odd_number",
        "the number is oddly written, as if a character were lost or misread",
        "数字写法异常，可能漏读或误读了字符",
    )
    UNCLEAR_EDGES = "unclear_edges", "it is not clear where the value begins or ends", "无法确定数值的起止位置"

    # Parsing.
    UNEXPLAINED_WORDS = (
        "unexplained_words",
        "words or marks that are printed with it were not understood",
        "与之一同打印的文字或标记未能理解",
    )
    UNKNOWN_NAME = (
        "unknown_name",
        "the name is no known test or drug, and nothing else speaks for it",
        "名称不是已知的检验项目或药品，且没有其他佐证",
    )
    INCOMPLETE_NAME = "incomplete_name", "the name, or a part of it, may be missing", "名称可能缺失或不完整"
    UNCLEAR_PLACE = (
        "unclear_place",
        "it is not clear which row, column or label the value belongs to",
        "无法确定数值属于哪一行、哪一列或哪个标签",
    )
    SEVERAL_VALUES = "several_values", "more than one value could be the one", "有多个候选数值"
    UNUSUAL_VALUE = "unusual_value", "it does not look like a value of its kind", "内容不像该类字段的值"
    UNSUITED_UNIT = "unsuited_unit", "the unit or the range is missing or does not suit", "单位或参考范围缺失或不相符"
    RANGE_DISAGREES = "range_disagrees", "the value, its range and its flag disagree", "数值、参考范围与标记不一致"
    IMPLAUSIBLE = "implausible", "the value is not plausible", "数值不合理"
    NO_DOSE = "no_dose", "no dose could be read", "未能读出剂量"
    NOT_ONE_ADMINISTRATION = (
        "not_one_administration",
        "the amount may be a strength, a supply or a day's total, and not that of one administration",
        "该量可能是规格、总量或日剂量，而非单次剂量",
    )
    MAY_NOT_BE_CURRENT = (
        "may_not_be_current",
        "its place or its words leave open whether it applies to the patient now",
        "根据位置或措辞无法确定其目前是否适用于该患者",
    )
    CONFLICT = "conflict", "it does not agree with another value in the document", "与文档中的其他内容不一致"
    AMBIGUOUS_DATE = "ambiguous_date", "the date can be read in more than one way", "日期有多种读法"
    FAILED_CHECKSUM = "failed_checksum", "the check digit is wrong", "校验位错误"

    # ICD-10.
    UNKNOWN_CODE = (
        "unknown_code",
        "the printed code is no complete code of the edition",
        "打印的编码不是该版本的完整编码",
    )
    CODE_DISAGREES = "code_disagrees", "the code does not fit its text or the patient", "编码与诊断文字或患者不符"
    CODE_NOT_ALONE = (
        "code_not_alone",
        "the code may not stand alone or in this role",
        "该编码不能单独使用或用于此诊断类别",
    )
    NO_MATCH = "no_match", "no ICD-10 code matches the text", "没有与文字匹配的 ICD-10 编码"
    WEAK_MATCH = "weak_match", "the matched code is not sure", "匹配到的编码不确定"

    # The gate.
    FAILED_CHECK = "failed_check", "a quality check failed", "未通过质量检查"

    # Review.
    REJECTED = "rejected", "rejected by a reviewer", "已被复核人员拒绝"
    OTHER_READING = (
        "other_reading",
        "a reviewer decided on another reading of this value",
        "复核人员曾对该值的另一读法作出决定",
    )
    NO_LONGER_EXTRACTED = (
        "no_longer_extracted",
        "a reviewer accepted this value, but extraction no longer gives it",
        "复核人员曾采纳该值，但现已不再提取出该值",
    )
    DECISION_UNDONE = "decision_undone", "a reviewer's decision was undone", "复核人员的决定已撤销"

    # Pages.
    DOUBTFUL_PAGE = "doubtful_page", "the page was not surely read, or not at all", "页面识别不可靠或未能识别"
    UNEXPLAINED_MENTION = (
        "unexplained_mention",
        "something that looks like a result, a dose, a code or an id was not understood",
        "有疑似检验结果、剂量、编码或编号的内容未能理解",
    )
