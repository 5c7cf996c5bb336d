"""What a patient's timeline leaves out or cannot place: stable codes, with their English and Chinese wording."""

from chartlake.records.worded_code import WordedCode


class Gap(WordedCode):
    """A kind of thing that a timeline counts because it cannot show it as sure."""

    LATEST_ORDERS_IN_REVIEW = (
        "latest_orders_in_review",
        "Orders of the latest list that are not accepted, so that it is incomplete",
        "最近一次用药清单中未获采纳的医嘱（清单因此不完整）",
    )
    STOPPED_SINCE = (
        "stopped_since",
        "Drugs that another document may have stopped or held since the latest list",
        "最近一次用药清单之后，其他文档可能已停用或暂停的药物",
    )
    UNDATED_ORDERS = (
        "undated_orders",
        "Orders without a sure date, which may be newer than the latest list",
        "日期不确定、可能晚于最近一次清单的医嘱",
    )
    IN_REVIEW = "in_review", "Results, orders and diagnoses that are not accepted", "未获采纳的检验结果、医嘱和诊断"
    UNDATED = "undated", "Results and diagnoses without a sure date", "日期不确定的检验结果和诊断"
    WITHHELD_DOCUMENTS = "withheld_documents", "Documents that are held or quarantined", "被暂扣或隔离的文档"
    WITHHELD_ROWS = "withheld_rows", "Rows of those documents, which are left out", "这些文档中未予列出的条目"
    UNREAD_DOCUMENTS = "unread_documents", "Documents that could not be read whole", "未能完整读取的文档"
    DOUBTFUL_PAGES = "doubtful_pages", "Pages that need review", "需要复核的页面"
    UNEXPLAINED = "unexplained", "Places that look clinical and were not understood", "疑似临床内容但未能理解之处"
    UNLINKED_ROWS = (
        "unlinked_rows",
        "Rows of the same files that are linked to no patient, and are left out",
        "同一文件中未关联到患者、未予列出的条目",
    )
    UNLINKED_DOCUMENTS = (
        "unlinked_documents",
        "Other documents in the lake that are not linked to one patient, and may be this patient's",
        "库中未关联到单一患者、可能属于该患者的其他文档",
    )

    def note(self, count: int, language: str = "en") -> str:
        return f"{self.chinese}：{count}。" if language == "zh" else f"{self.english}: {count}."
