"""Calls the echo server through grpcio (gRPC's C core): grpcio_client.py ADDRESS TOKEN."""

import queue
import sys

import grpc  # type: ignore[import-not-found, import-untyped, unused-ignore]

PATH = "/jwtsplit.Echo/Headers"
CALLS = 60
TIMEOUT_SECONDS = 120


def main(address: str, token: str) -> None:
    """Prints the headers that the server received, with a blank line after each reply."""
    metadata = [("authorization", f"Bearer {token}")]
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        unary = channel.unary_unary(PATH)
        for _ in range(CALLS):
            print(unary(b"", metadata=metadata, timeout=TIMEOUT_SECONDS).decode())

        messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        replies = channel.stream_stream(PATH)(
            iter(messages.get, None), metadata=metadata, timeout=TIMEOUT_SECONDS
        )
        messages.put(b"sent while the stream is open")
        print(next(replies).decode())
        messages.put(None)
        if list(replies):
            sys.exit("the server sent more replies than it got messages")


if __name__ == "__main__":
    main(*sys.argv[1:])
