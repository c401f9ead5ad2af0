"""Time each whole command on a copy of a store, whose folder of recordings must be in place."""

import argparse
import csv
import json
import shutil
import tempfile
from pathlib import Path

from common import export, measure, output, show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("word", help="one to mark and to search for")
    original, word = (arguments := parser.parse_args()).store, arguments.word
    folder = json.loads(output("status", "--json", "--store", original))["folder"]
    clip = json.loads(output("query", "--json", "--store", original))["topics"][0]["clips"][0]
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        show("backup", {"seconds": measure("backup", store, "--store", original).seconds})
        shutil.copytree(store, Path(scratch, "backup"))
        measure("index", folder, "--store", store)
        with open(labels := Path(scratch, "labels.csv"), "w", encoding="utf-8", newline="") as table:
            topics = {row["file"]: row["topic"] for row in reversed(export("documents", store))}
            csv.writer(table).writerows([("file", "label"), *list(topics.items())[::2]])
        commands = {
            "query": ("query",),
            "status": ("status",),
            "search": ("search", clip["file"], "--start", clip["start"], "--end", clip["end"]),
            "export documents": ("export", "documents"),
            "export links": ("export", "links"),
            "export elan": ("export", "elan", Path(scratch, "elan")),
            "classify": ("classify", labels),
            "evaluate": ("evaluate", labels),
            "report": ("report", Path(scratch, "report")),
            "index, nothing new": ("index", folder),
            "check": ("check",),
            "related": ("related", clip["file"]),
            "export related": ("export", "related"),
            "export lexicon": ("export", "lexicon"),
            "export drafts": ("export", "drafts"),
            "catalogue": ("catalogue", labels),
            "concordance": ("concordance", Path(scratch, "concordance"), "--term", clip["term"]),
            "word": ("word", word, clip["file"], "--start", clip["start"], "--end", clip["end"]),
            "search --text": ("search", "--text", word),
            "label": ("label", "--term", clip["term"], "word"),
            "assign": ("assign", clip["file"], "--topic", topics[clip["file"]]),
            "restrict": ("restrict", clip["file"]),
            "forget": ("forget", clip["file"], "--yes"),
            "restore": ("restore", Path(scratch, "backup"), "--yes"),
        }
        for name, command in commands.items():
            show(name, {"seconds": measure(*command, "--store", store).seconds})


if __name__ == "__main__":
    main()
