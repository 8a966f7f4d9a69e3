"""Import the conversations that the real hosts wrote: resumed, compacted and forked."""

from writing.transcripts import said

from hosts.conditions import CORE_ITEMS, set_up_project
from hosts.mock_model import SUMMARY, say


def fork_command(agent, prompt):
    """Return the command that forks the only conversation, or None if the host can't do that in a script."""
    if agent.name == "codex":
        (rollout,) = (agent.machine.home.root / ".codex/sessions").rglob("rollout-*.jsonl")
        return ["codex", "exec", "--skip-git-repo-check", "fork", rollout.stem[-36:], prompt]
    flag = {"claude": "--fork-session", "opencode": "--fork"}.get(agent.name)
    return flag and [*agent.command(prompt, resume=True), flag]


def assert_imported_once(agent):
    """Check that each turn is imported once, and nothing of the host's own text."""
    machine = agent.machine
    set_up_project(machine)
    agent.connect("--user")
    agent.approve()
    agent.talk("Name the queue.", say("It is loquat."))
    machine.memoryd("import", agent.name)
    assert said(agent.project) == ["User: Name the queue.", "Assistant: It is loquat."]

    agent.talk("Name the cache.", say("It is feijoa."), resume=True)
    machine.memoryd("remember", "--state", "Halfway through the quince migration.")
    agent.compact()
    expected = [
        "User: Name the queue.",
        "Assistant: It is loquat.",
        "Assistant: It is feijoa.",
        "User: Go on.",
    ]
    if command := fork_command(agent, "Name the fork."):
        agent.command = lambda *_: command
        agent.talk("Name the fork.", say("It is jujube."))
        expected.append("User: Name the fork.")
    assert "unknown" not in machine.memoryd("import", agent.name)
    lines = said(agent.project)
    assert [lines.count(line) for line in expected] == [1] * len(expected)
    assert not any(text in line for line in lines for text in (SUMMARY, CORE_ITEMS[0], "<", "/compact"))
    assert "Nothing new" in machine.memoryd("import", agent.name)
    assert "feijoa" in machine.memoryd("search", "name the cache", "--role", "conversation")
