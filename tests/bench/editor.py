"""Play an editor that starts a debug session and shows the variables at the first stop."""

import json
import subprocess
import time
from pathlib import Path


def time_to_variables(command: list[str], folder: Path, env: dict[str, str], expect: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as adapter:
        assert adapter.stdin and adapter.stdout
        events, numbers = [], iter(range(1, 1000))

        def receive() -> dict:
            header = adapter.stdout.readline()
            if not header:
                raise SystemExit(f"the adapter ended after {events}")
            adapter.stdout.readline()
            message = json.loads(adapter.stdout.read(int(header.split(b":")[1])))
            if message["type"] == "event":
                events.append(message)
            return message

        def request(name: str, **arguments: object) -> dict:
            number = next(numbers)
            text = json.dumps({"seq": number, "type": "request", "command": name, "arguments": arguments}).encode()
            adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(text), text))
            adapter.stdin.flush()
            while (response := receive()).get("request_seq") != number:
                pass
            if not response["success"]:
                raise SystemExit(f"{name} failed: {response}")
            return response.get("body", {})

        def await_event(name: str) -> dict:
            while not (found := [event for event in events if event["event"] == name]):
                receive()
            return found[0].get("body", {})

        request("initialize", adapterID="bench", linesStartAt1=True, pathFormat="path")
        request("launch")
        await_event("initialized")
        request("configurationDone")
        frames = request("stackTrace", threadId=await_event("stopped")["threadId"], levels=20)["stackFrames"]
        scope = request("scopes", frameId=frames[0]["id"])["scopes"][0]
        variables = request("variables", variablesReference=scope["variablesReference"])["variables"]
        seconds = time.perf_counter() - start
        if not any(expect in variable["value"] for variable in variables):
            raise SystemExit(f"no {expect} among {variables}")
        request("disconnect")
    return seconds
