"""One one-thread process of a peer. It writes each image's text to OUT/NAME.txt, and skips those that another took.

python -m benchmarks.peer_programs rapidocr|tesseract FOLDER OUT
"""

import os
import subprocess
import sys
from pathlib import Path


def rapidocr():
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    engine = RapidOCR(params={**threads, "Global.log_level": "error"})
    return lambda path: "\n".join(getattr(engine(path), "txts", None) or ())


def tesseract():
    def read(path):
        # It is told each page's language, which the others have to find out.
        language = "chi_sim+eng" if "zh" in path.stem.replace("-", "_").split("_") else "eng"
        command = [os.environ["TESSERACT"], path, "stdout", "-l", language]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout

    return read


if __name__ == "__main__":
    read_text = {"rapidocr": rapidocr, "tesseract": tesseract}[sys.argv[1]]()
    for image in sorted(Path(sys.argv[2]).iterdir()):
        try:
            with Path(sys.argv[3], f"{image.name}.txt").open("x", encoding="utf-8") as file:
                file.write(read_text(image))
        except FileExistsError:
            continue
