"""The socket's `janitor`, `archive`, `restore` and `expire` methods."""

from functools import partial

from memoryd.api import janitor as api
from memoryd.api.errors import UsageError
from memoryd.daemon import clock
from memoryd.daemon.nightly.janitor_job import JanitorJob
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.daemon.worker import Worker
from memoryd.daemon.writer import NoteWriter
from memoryd.janitor.expire import expire
from memoryd.janitor.listing import list_archive
from memoryd.janitor.restore import restore
from memoryd.janitor.run import run_janitor
from memoryd.janitor.suggest import suggest
from memoryd.writing.move.apply import apply_suggestions


class JanitorHandlers:
    """Hands the operations on the archive to the worker, and waits for them."""

    def __init__(self, settings: Settings, worker: Worker, writer: NoteWriter, job: JanitorJob) -> None:
        self._settings = settings
        self._worker = worker
        self._writer = writer
        self._job = job

    def register(self, router: Router) -> None:
        router.add(api.JANITOR, self._janitor)
        router.add(api.ARCHIVE, self._archive)
        router.add(api.RESTORE, self._restore)
        router.add(api.EXPIRE, self._expire)

    def _janitor(self, request: api.JanitorRequest) -> api.JanitorResult:
        if request.apply and not request.suggest:
            raise UsageError(
                "apply carries out the suggestions, so it needs suggest: `janitor --suggest --apply`."
            )
        self._settings.reload()
        workspace = self._settings.workspace
        today = clock.today()
        if request.apply and not request.dry_run:
            return self._writer.change("apply suggestions", partial(apply_suggestions, request, today=today))
        if request.suggest:
            return suggest(request, workspace, today)
        if request.dry_run:
            return self._worker.submit("plan", lambda: run_janitor(request, workspace, None, today)).result()
        return self._worker.submit("janitor", lambda: self._job.run_steps(request, today)).result()

    def _archive(self, request: api.ArchiveRequest) -> api.ArchiveResult:
        warnings = self._writer.put_back()
        result = list_archive(request, self._settings.workspace, clock.today())
        result["warnings"] = warnings + result["warnings"]
        return result

    def _restore(self, request: api.RestoreRequest) -> api.RestoreResult:
        return self._writer.change("restore", partial(restore, request, today=clock.today()))

    def _expire(self, request: api.ExpireRequest) -> api.ExpireResult:
        return self._writer.change("expire", partial(expire, request, today=clock.today()))
