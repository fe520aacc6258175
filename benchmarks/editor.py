"""The editor's side of the Language Server Protocol, for the server's tests and its benchmark."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class Editor:
    def __init__(self, command: Sequence[str], folder: Path, capabilities: dict[str, Any] | None = None) -> None:
        self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.version = 0
        self.started = self.request("initialize", rootUri=folder.as_uri(), capabilities=capabilities or {})
        self.notify("initialized")

    def _send(self, **message: Any) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self) -> Any:
        assert self.process.stdout
        headers = {}
        while line := self.process.stdout.readline().strip():
            name, _, value = line.partition(b": ")
            headers[name] = value
        return json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))

    def notify(self, method: str, **params: Any) -> None:
        self._send(method=method, params=params)

    def request(self, method: str, **params: Any) -> Any:
        self._send(id=1, method=method, **({"params": params} if params else {}))
        while "id" not in (message := self._receive()):
            pass
        return message["result"]

    def diagnostics(self, uri: str) -> Any:
        """The next that the server publishes for the document."""
        while (params := self._receive().get("params", {})).get("uri") != uri:
            pass
        return params["diagnostics"]

    def open(self, uri: str, text: str, language: str = "python") -> Any:
        document = {"uri": uri, "languageId": language, "version": self.version, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)
        return self.diagnostics(uri)

    def change(self, uri: str, text: str) -> Any:
        self.version += 1
        document = {"uri": uri, "version": self.version}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        return self.diagnostics(uri)

    def close(self) -> int:
        self.request("shutdown")
        self._send(method="exit")
        self.process.communicate(timeout=30)
        return self.process.returncode
