"""The plain dialect, for plugins and for any host that has no dialect of its own.

Run `memoryd hook NAME`, with the host's name or `generic`, and write one JSON object to its standard input:

    {"event": "prompt", "id": "the conversation's id", "cwd": "/the/agent's/folder", "text": "what was said"}

It prints `{"context": "..."}`, with the text to inject, which may be empty. With no workspace it prints
nothing. It always exits with 0, within 8 s. `text` is for `prompt` and `reply`. An optional `turn` tells two
equal prompts apart, and names the subagent in a `subagent` event.

| event      | send it when                                          | the context is                       |
|------------|-------------------------------------------------------|--------------------------------------|
| start      | the model has no memory yet                           | the memory                           |
| resumed    | a conversation goes on, and its history holds it      | empty, unless it never got that      |
| subagent   | a subagent starts; `id` is its parent's               | the memory                           |
| prompt     | the user has typed something                          | what was missed, and recall's hits   |
| reply      | the agent has answered                                | empty                                |
| compacting | a compaction begins; the next prompt brings the state | empty                                |
| compacted  | a compaction is over                                  | the memory, with the state first     |
| end        | the conversation is over; the last one saves          | empty                                |

A plugin that injects into the system prompt, which no history keeps, sends `start` for a resumed
conversation too, and keeps the answer. A second `start` within 10 s, with no other event between, is taken
for a second copy of the hook, and gets an empty context. A `prompt` that no `start` came before gets the
memory.
"""

from typing import get_args

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.dialects.dialect import Dialect, Event


def _reply(_host_event: str, context: str) -> Json:
    return {"context": context}


GENERIC = Dialect(
    events={name: name for name in get_args(Event)},
    reply=_reply,
    event_field="event",
    id_fields=("id",),
    turn_fields=("turn",),
    prompt_fields=("text",),
    answer_fields=("text",),
)
