#!/usr/bin/python3
"""Sends a prompt to a troupe host, and prints the reply as the log gets it. See ../wire.md.

Usage: prompt.py ENDPOINT MODEL PROMPT

MODEL is asked through Chat Completions, with OPENAI_BASE_URL and OPENAI_API_KEY.
"""

import itertools
import os
import sys
import time
import uuid
from typing import Any, Iterator

import msgpack  # type: ignore[import]
import zmq

Record = dict[str, Any]

VERSION = 1
REPEAT_S = 1.0


class Peer:
    def __init__(self, endpoint: str) -> None:
        self.name = f"example-{uuid.uuid4().hex}"
        self.ids = itertools.count(1)
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.setsockopt(zmq.LINGER, 0)
        self.socket.setsockopt_string(zmq.IDENTITY, f"{self.name}/1")
        self.socket.connect(endpoint)

    def ask(self, to: str, kind: str, *parts: Record) -> Record:
        """Sends a body, and perhaps a private part, until they are answered."""
        request = next(self.ids)
        header = {"v": VERSION, "to": to, "from": self.name, "type": kind, "id": request}
        while True:
            self.socket.send_multipart([msgpack.packb(part) for part in (header, *parts)])
            for reply, body in self.receive(REPEAT_S):
                if reply["v"] != VERSION:
                    sys.exit(f"the host speaks version {reply['v']}, and this program {VERSION}")
                if reply.get("re") != request or reply["type"] == "unreachable":
                    continue
                if reply["type"] == "refused":
                    sys.exit(body["reason"])
                return body

    def receive(self, seconds: float) -> Iterator[tuple[Record, Record]]:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and self.socket.poll(int(left * 1000)):
            header, body, *_ = self.socket.recv_multipart()
            yield msgpack.unpackb(header), msgpack.unpackb(body)

    def follow(self, session: str, after: int) -> Iterator[Record]:
        while True:
            query = {"session": session, "after": after, "wait": True}
            page = self.ask("registry", "follow", query)
            yield from page["events"]
            after = page["next"]


def main(endpoint: str, model: str, text: str) -> None:
    peer = Peer(endpoint)
    peer.ask("broker", "hello", {})
    prompt = {
        "key": uuid.uuid4().hex,  # so that a repeat is the same prompt
        "text": text,
        "setup": {"cwd": os.getcwd(), "model": f"openai/{model}"},
        "settings": {"model": f"openai/{model}", "api": "openai-chat"},
        "unattended": True,  # nobody here answers requests
    }
    secrets = {
        "base_url": os.environ["OPENAI_BASE_URL"].rstrip("/"),
        "key": os.environ.get("OPENAI_API_KEY"),
        "env": [f"PATH={os.environ['PATH']}"],
    }
    accepted = peer.ask("registry", "prompt", prompt, secrets)

    for event in peer.follow(accepted["session"], accepted["after"]):
        if event["type"] == "text":
            print(event["text"], end="", flush=True)
        elif event["type"] in ("message.ended", "turn.interrupted"):
            print()
        elif event["type"] == "turn.ended" and event["turn"] == accepted["turn"]:
            sys.exit(0 if event["status"] == "completed" else event.get("message", "stopped"))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
