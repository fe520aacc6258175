"""The file in which the command's processes tell us of their launches."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

from ascend_reduce_lint.verify.problems import Cause

Record = dict[str, Any]


def failed(cause: Cause, text: str, device: str = "", error: float = 0.0) -> Record:
    """The `run` field of a launch whose two versions were not found equal."""
    return {"device": device, "error": error, "problem": [cause, text]}


class Journal:
    """A line gives some fields of one record. A process may end at any point, or outlive the file."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "launches.jsonl")

    @classmethod
    def created_in(cls, folder: str) -> Journal:
        journal = cls(folder)
        open(journal._path, "x").close()
        return journal

    def start(self, watched: Record, **fields: Any) -> str:
        """Open a record of a launch, and give its key."""
        key = os.urandom(8).hex()
        self.write(key, subject=watched["subject"], user=watched["user"], **fields)
        return key

    def write(self, key: str, **fields: Any) -> None:
        """Raises OSError once nobody is listening: it never creates the file."""
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, b"\n" + json.dumps([key, fields]).encode())
        finally:
            os.close(descriptor)

    def read(self) -> list[Record]:
        records: dict[str, Record] = {}
        # The command may have emptied the temporary folder.
        with suppress(FileNotFoundError), open(self._path, "rb") as lines:
            for line in lines:
                with suppress(ValueError):  # cut short by a full disk
                    key, fields = json.loads(line)
                    records.setdefault(key, {}).update(fields)
        return [record for record in records.values() if "run" in record and "subject" in record]
