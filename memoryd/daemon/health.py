"""Gather the problems that the daemon's parts know of."""

from memoryd.api.problems import Problem
from memoryd.daemon.nightly.janitor_history import JanitorHistory
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.settings import Settings
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.index.indexer import Indexer

MAX_PROBLEMS = 200


def current_problems(
    settings: Settings,
    refresher: Refresher,
    pending: PendingChanges,
    history: JanitorHistory,
    semantic: Semantic,
    indexer: Indexer,
) -> list[Problem]:
    """Return what `status` and `save` warn of. Problems with single files come last."""
    of_parts = [refresher.failure, pending.problem, history.failure, semantic.problem()]
    problems = [*settings.problems, *filter(None, of_parts), *indexer.problems]
    left_out = len(problems) - MAX_PROBLEMS
    if left_out > 0:
        problems[MAX_PROBLEMS:] = [Problem("more", f"{left_out:,} more files have warnings.")]
    return problems
