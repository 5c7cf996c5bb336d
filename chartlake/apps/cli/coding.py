import json
import sys
from dataclasses import asdict

from chartlake.apps.cli.options import Config, IcdEdition, IcdTable


def code(icd_table: IcdTable = None, icd_edition: IcdEdition = None, config: Config = None) -> None:
    """Match diagnoses to ICD-10: a phrase a line on standard input, a JSON line each on standard output."""
    from chartlake.settings.loading import load_settings
    from chartlake.tasks.clinical import load_vocabulary
    from chartlake.tasks.coding import Coder
    from chartlake.text_files import user_lines

    settings = load_settings(config, icd_table=icd_table, icd_edition=icd_edition)
    coder = Coder(settings, site_codes=load_vocabulary(settings).diagnoses if settings.vocabulary else None)
    for text in user_lines(sys.stdin.buffer, settings.text_encoding):
        codes = [asdict(coded) for coded in coder.code_phrase(text)]
        print(json.dumps({"text": text, "codes": codes}, ensure_ascii=False), flush=True)
