"""The public names for the types that `Client` returns. docs/protocol.md says what the fields mean."""

from memoryd.api import context, search, signals, status, writing

Answer = search.SearchResult
Hit = search.SearchHit
Part = context.GetResult
Loaded = context.LoadResult
Remembered = writing.RememberResult
Refreshed = signals.RefreshResult
Conversations = signals.ConversationResult
Gate = status.GateState
