"""`cellpilot mcp`, as the client of the `mcp` package sees it."""

import asyncio
import json
import subprocess

import pytest
from conftest import BINARY
from mcp import Client, StdioServerParameters
from websockets.sync.client import connect

HOME = {"task_type": "moveto", "target": "home"}


def agent(server, mode="auto"):
    env = {**server.env, "CELLPILOT_TOKEN": server.tokens["bluesky"]}
    return Client(StdioServerParameters(command=BINARY, args=["mcp", "--connect", server.url], env=env), mode=mode)


class Operator:
    def __init__(self, socket):
        self.socket = socket

    def send(self, command):
        self.socket.send(json.dumps({"id": 1, "command": command}))
        while "Answer" not in (message := json.loads(self.socket.recv())):
            pass
        return message["Answer"]["result"]["Ok"]


@pytest.fixture
def operator(server):
    headers = {"Authorization": f"Bearer {server.tokens['anna']}", "cellpilot-state": "none"}
    with connect(server.url, subprotocols=["cellpilot.v1"], additional_headers=headers, proxy=None) as socket:
        yield Operator(socket)


async def tool_names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_in_plan_mode_an_agent_can_propose_and_cannot_run(server, mode):
    async def work():
        async with agent(server, mode) as client:
            names = await tool_names(client)
            assert {"propose_tasks", "get_cell", "propose_jobs"} <= names
            assert not {"execute_queue", "ask_user"} & names
            assert not (await client.call_tool("propose_tasks", {"tasks": [HOME]})).is_error
            assert "home" in (await client.call_tool("get_current_tasks", {})).content[0].text
            faulty = await client.call_tool("propose_tasks", {"tasks": [{**HOME, "target": "nowhere"}]})
            assert faulty.is_error
            assert "nowhere" in faulty.content[0].text
            refused = await client.call_tool("execute_queue", {})
            assert refused.is_error
            assert "Plan" in refused.content[0].text
            assert (await client.call_tool("approve", {})).is_error

    asyncio.run(work())
    assert server.operator("history") == []


def test_in_run_mode_it_runs_only_what_the_operator_has_approved(server, operator, tmp_path):
    file = tmp_path / "queue.json"
    file.write_text(json.dumps({"start_gripper": "epick", "tasks": [HOME]}))
    consent = {"digest": server.operator("check", str(file))["digest"], "warnings": 0}
    consent |= {"tool_confirmed": False, "for_prompt": None, "is_yes_flag": False}
    operator.send({"SetMode": "Run"})
    operator.send({"ChangeProject": {"Settings": [[["tools", "execute_queue"], "allow"]]}})

    async def work():
        async with agent(server) as client:
            assert "execute_queue" in await tool_names(client)
            await client.call_tool("propose_tasks", {"tasks": [HOME]})
            assert "approve" in (await client.call_tool("execute_queue", {})).content[0].text
            assert server.operator("history") == []
            operator.send({"Approve": consent})
            assert "succeeded" in (await client.call_tool("execute_queue", {})).content[0].text

    asyncio.run(work())
    [run] = server.operator("history")
    assert (run["proposed_by"], run["approved_by"]) == ("bluesky", "anna")


def test_a_listening_agent_is_told_when_the_mode_changes_its_tools(server, operator):
    async def work():
        async with agent(server) as client, client.listen(tools_list_changed=True) as changes:
            assert changes.honored.tools_list_changed
            assert "execute_queue" not in await tool_names(client)
            operator.send({"SetMode": "Run"})
            await asyncio.wait_for(anext(changes), 60)
            assert "execute_queue" in await tool_names(client)

    asyncio.run(work())


def test_an_operators_token_is_refused(server):
    env = {**server.env, "CELLPILOT_TOKEN": server.tokens["anna"]}
    ended = subprocess.run([BINARY, "mcp", "--connect", server.url], env=env, input="", capture_output=True, text=True)
    assert ended.returncode == 2
    assert "proposer's token" in ended.stderr
