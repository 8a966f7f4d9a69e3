"""The seven conditions that must hold in every host after one `connect`.

A host's test file has a fixture named `agent`, and a subclass of `Conditions` for each way to connect it:

    class TestProject(Conditions):
        pass

    class TestUser(Conditions):
        options = ("--user",)

Where a host can't meet a condition, its subclass replaces that test with one that skips and says why.
"""

import re

import pytest

from hosts.mock_model import SUMMARY, say
from support import eventually

TOOLS = ("memory_search", "memory_get", "memory_load", "memory_remember", "memory_save")
CORE_ITEMS = [
    *(f"Service number {number} is deployed from the branch release-{number}x." for number in range(30)),
    "部署之前先运行数据库迁移。",
    "Перед выпуском проверяйте журнал изменений.",
]
CORE = "# Memory\n\n" + "".join(f"- [P0] {item}\n" for item in CORE_ITEMS)


def assert_core_once(request):
    """Check that the model was given every item of the core memory, and none of them twice."""
    text = request.text
    assert {item: text.count(item) for item in CORE_ITEMS} == dict.fromkeys(CORE_ITEMS, 1)


def captured(workspace):
    """Return the speaker and the text of each turn in the daily logs, and any other line as it is."""
    lines = []
    for log in sorted(workspace.root.glob("memory/????-??-??.md")):
        lines += log.read_text().splitlines()
    quoted = [line.removeprefix(">").strip() for line in lines if line.startswith(">")]
    return [re.sub(r"^\*\*(\w+):\*\*", r"\1:", line) for line in quoted if line]


def assert_captured(workspace, expected):
    """Check the captured turns. A hook waits only a moment for its turn to be written."""
    eventually(lambda: len(captured(workspace)) >= len(expected))
    assert captured(workspace) == expected


def assert_compacted(request, workspace):
    """Check that the model was given the summary and the core memory, and that no summary was captured."""
    assert SUMMARY in request.text
    assert_core_once(request)
    assert not any(SUMMARY in line for line in captured(workspace))


def set_up_project(machine):
    """Make the project a committed workspace with a core memory, and start its daemon."""
    machine.home.write({".config/memoryd/config.toml": "capture.enabled = true\nsemantic.enabled = false\n"})
    files = {
        "memoryd.toml": "",
        "MEMORY.md": CORE,
        "memory/locks.md": "# Locks\n\nThe countdown uses an optimistic lock named tamarind.\n",
        "src/main.py": "",
    }
    machine.project.write(files).commit()
    machine.memoryd("index")


class Conditions:
    """The tests of one host, connected with `options`."""

    options = ()

    @pytest.fixture
    def connected(self, agent):
        set_up_project(agent.machine)
        agent.connect(*self.options)
        agent.approve()
        return agent

    def test_the_core_memory_arrives_once_and_whole(self, connected):
        assert_core_once(connected.talk("Hello there.")[0])
        resumed = connected.talk("And hello again.", resume=True)[0]
        assert "Hello there." in resumed.text
        assert_core_once(resumed)

    def test_the_tools_are_there_at_the_first_step(self, connected):
        first, second = connected.talk("Which lock?", connected.tool("memory_search", query="countdown"))[:2]
        assert [name for name in TOOLS if not connected.offers(first, name)] == []
        assert "tamarind" not in first.text
        assert second.text.count("tamarind") == 1

    def test_the_gate_is_shut_during_the_conversation(self, connected):
        project = connected.project
        seen = []

        def edit_a_note(_):
            project.write({"memory/draft.md": "The draft mentions a persimmon.\n"})
            eventually(lambda: "memory/draft.md" in project.status()["pendingPaths"])
            seen.append(project.status()["gate"])
            return connected.tool("memory_search", query="draft mentions")

        turns = connected.talk("Look for the draft.", edit_a_note)
        assert seen == ["conversation"]
        assert "persimmon" not in turns[-1].text
        eventually(lambda: project.status()["gate"] != "conversation")

    def test_the_working_state_comes_back_after_compaction(self, connected):
        connected.talk("Start the work.")
        # The state is written after the start, so only a new injection can bring it to the model.
        connected.machine.memoryd("remember", "--state", "Halfway through the quince migration.")
        assert connected.compact().text.count("Halfway through the quince migration.") == 1

    def test_capture_holds_only_what_was_said(self, connected):
        search = connected.tool("memory_search", query="countdown")
        connected.talk("Which lock do we use?", search, say("An optimistic one."))
        assert_captured(connected.project, ["User: Which lock do we use?", "Assistant: An optimistic one."])

    def test_the_next_conversation_finds_what_this_one_wrote(self, connected):
        project = connected.project

        def write_by_hand(_):
            project.write({"memory/staging.md": "The staging cluster is called medlar.\n"})
            return say("Noted.")

        remember = connected.tool("memory_remember", text="The billing queue is called loquat.")
        connected.talk("Keep these names.", remember, write_by_hand)
        # Only the end of the conversation can have saved the note that was written by hand.
        eventually(lambda: "memory/staging.md" in project.paths("staging cluster"))
        first, second, third = connected.talk(
            "What are the names?",
            connected.tool("memory_search", query="billing queue"),
            connected.tool("memory_search", query="staging cluster"),
        )[:3]
        # The start of a conversation may already bring today's log.
        assert second.text.count("loquat") > first.text.count("loquat")
        assert third.text.count("medlar") > second.text.count("medlar")

    def test_disconnect_leaves_the_files_as_they_were(self, agent):
        set_up_project(agent.machine)
        before = _files(agent.machine)
        agent.connect(*self.options)
        edited = {path for path, data in _files(agent.machine).items() if data != before.get(path)}
        assert edited
        agent.approve()
        agent.talk("Hello there.")
        agent.disconnect(*self.options)
        after = _files(agent.machine)
        # A host keeps its history in the home folder, so there only the files that we edited are compared.
        compared = edited | {path for path in before | after if path.startswith("project/")}
        assert {path: after.get(path) for path in compared} == {path: before.get(path) for path in compared}
        request = agent.talk("Hello again.")[0]
        assert not agent.offers(request, "memory_remember")
        assert "/memoryd-context" not in request.text


def _files(machine):
    """Return the bytes of each file in the project and the home folder, except the notes and memoryd's state."""
    project = {f"project/{path}": data for path, data in machine.project.tree().items()}
    home = {f"~/{path}": data for path, data in machine.home.tree().items()}
    own = ("project/memory/", "project/.memoryd/", "~/.local/state/memoryd/")
    return {path: data for path, data in (project | home).items() if not path.startswith(own)}
