"""The socket's `import` method, and the nightly import."""

import functools
import logging

from memoryd.api import importing as api
from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.status import Progress
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.daemon.writer import NoteWriter
from memoryd.journal.journal import Journal
from memoryd.system.steps import Steps
from memoryd.workspace.workspace import Workspace
from memoryd.writing.importing.importer import Importer, ImportProgress, nightly_requests

log = logging.getLogger(__name__)

_NOTES_PER_REFRESH = 50  # A save waits for the refresh that is running, so none may be large.


class ImportHandler:
    """Runs imports on the worker, and lets the index follow them."""

    def __init__(self, settings: Settings, writer: NoteWriter, refresher: Refresher) -> None:
        self._settings = settings
        self._writer = writer
        self._refresher = refresher
        self._progress: Progress | None = None
        self._indexed = 0  # how many of the running import's writes the index has

    def register(self, router: Router) -> None:
        router.add(api.IMPORT, self._import)

    def progress(self) -> Progress | None:
        return self._progress

    def night_steps(self) -> Steps[list[str]]:
        """Import the conversations of each host in `import.nightly`. Return warnings."""
        workspace = self._settings.workspace
        warnings = []
        hosts = workspace.config.import_.nightly
        for request in [request for host in hosts for request in nightly_requests(workspace.root, host)]:
            try:
                result = yield from self._writer.change_steps(functools.partial(self._steps, request))
                warnings += result["warnings"]
            except StoppingError:
                raise
            except (MemorydError, OSError) as error:  # the janitor must still run
                log.warning("import failed", extra={"error": describe(error)})
                warnings.append(f"The nightly import of {request.host} failed. {describe(error)}")
        return warnings

    def _import(self, request: api.ImportRequest) -> api.ImportResult:
        steps = functools.partial(self._steps, request)
        if request.dry_run:
            return self._writer.exclusively("import", steps)
        return self._writer.change("import", steps)

    def _steps(
        self, request: api.ImportRequest, workspace: Workspace, journal: Journal
    ) -> Steps[api.ImportResult]:
        self._indexed = 0
        try:
            return (yield from Importer(request, workspace, journal).steps(self._follow))
        finally:
            self._progress = None

    def _follow(self, progress: ImportProgress) -> Steps[None]:
        self._progress = {"task": "import", "done": progress.done, "total": progress.total}
        waiting = progress.changed[self._indexed :]
        if len(waiting) >= _NOTES_PER_REFRESH:
            self._indexed = len(progress.changed)
            yield from self._refresher.refresh_steps(only=set(waiting))
