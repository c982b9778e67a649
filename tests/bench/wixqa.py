"""Writes WixQA's articles as a folder of Markdown files: wixqa.py articles.jsonl FOLDER"""

import json
import sys
from pathlib import Path


def main() -> None:
    source, folder = (Path(argument) for argument in sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    for line in source.read_text().splitlines():
        article = json.loads(line)
        front_matter = "".join(
            f"{field}: {json.dumps(article[field], ensure_ascii=False)}\n" for field in ("title", "url")
        )
        (folder / f"{article['id']}.md").write_text(f"---\n{front_matter}---\n\n{article['body']}\n")


if __name__ == "__main__":
    main()
