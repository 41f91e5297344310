"""Submitting an example, or a spec with its files."""

import errno
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Self

import orjson
from anyio import to_thread
from fastapi import HTTPException, Request, Response
from starlette.datastructures import FormData, UploadFile

from jobs.spec_files import Folder, read_from
from schemas.faults import Fault, InvalidSpec, Loc
from service.browser.forms import Writer, form_with_files
from service.browser.pages import FOLDER, page, page_router, see
from service.context import Authorised, Caller
from store.counts import QueueFull

_PASTED = "\0"
"""No upload has this name."""
_MAX_ECHO = 2_000_000

router = page_router()


@cache
def examples() -> dict[str, tuple[Path, str]]:
    """Each one's file and title. A wheel carries them under a name of its own."""
    root = FOLDER.parent.parent
    folder = root / ("examples" if (root / "pyproject.toml").exists() else "htafit_examples")
    return {
        f"{path.parent.name}/{path.stem}": (path, orjson.loads(path.read_bytes()).get("name", ""))
        for path in sorted(folder.glob("*/*.json"))
        if path.parent.name != "tutorial"  # Its specs name datasets and jobs that come before them.
    }


@dataclass(frozen=True)
class _Uploads:
    """A folder of the files that came with the form or its example, and of no others."""

    files: dict[str, bytes]
    unread: set[str] = field(default_factory=set)
    name: str = ""

    def __truediv__(self, name: str) -> Self:
        return replace(self, name=PureWindowsPath(name).name)

    def __str__(self) -> str:
        return self.name

    def read_bytes(self) -> bytes:
        if self.name not in self.files:
            raise OSError(errno.EINVAL, "Choose a data file of that name in the form")
        self.unread.discard(self.name)
        return self.files[self.name]


def _chosen(form: FormData, name: str) -> list[tuple[str, bytes]]:
    uploads = [each for each in form.getlist(name) if isinstance(each, UploadFile)]
    return [(PureWindowsPath(u.filename).name, u.file.read()) for u in uploads if u.filename]


def _data_of(example: str) -> dict[str, bytes]:
    files = examples()[example][0].parent.glob("*.csv") if example in examples() else ()
    return {file.name: file.read_bytes() for file in files}


def _refuse(message: str) -> InvalidSpec:
    return InvalidSpec([Fault(loc=(), message=message)])


class _Submission:
    def __init__(self, form: FormData) -> None:
        self._form = form
        self.text = str(form.get("spec") or "")
        self.based_on = str(form.get("based_on") or "")
        """The example whose spec the form was filled with."""
        self.files: dict[Loc, str] = {}

    def submit(self, caller: Caller) -> str:
        folder, name = self._source()
        document, self.files = read_from(folder, name, with_jobs=False)
        if isinstance(folder, _Uploads) and folder.unread:
            unused = min(folder.unread)
            raise _refuse(
                f'The spec does not use {unused}. Write {{"file": "{unused}"}} as a table.'
            )
        return caller.submit(document).id

    def _source(self) -> tuple[Folder, str]:
        if example := self._form.get("example"):
            if str(example) not in examples():
                raise HTTPException(404, "There is no such example.")
            path = examples()[str(example)][0]
            return path.parent, path.name
        chosen, given = _chosen(self._form, "files"), _data_of(self.based_on)
        if given.keys() & dict(chosen):
            # A form comes back without its files, and the example's must not then stand in.
            self.based_on = ""
        specs = [content for _, content in _chosen(self._form, "spec_file")]
        specs += [self.text.encode()] if self.text.strip() else []
        if len(specs) != 1:
            raise _refuse("Give one spec: paste it or choose its file, but not both.")
        self.text = specs[0].decode("utf-8-sig", errors="replace")
        files = dict(chosen)
        if len(files) < len(chosen):
            raise _refuse("Two of the data files have the same name.")
        return _Uploads({**given, **files, _PASTED: specs[0]}, set(files)), _PASTED

    def file_of(self, fault: Fault) -> str:
        return next((name for loc, name in self.files.items() if fault.loc[: len(loc)] == loc), "")


@router.get("/new")
def new_job_page(request: Request, caller: Authorised, example: str = "") -> Response:
    text = examples()[example][0].read_text("utf-8") if example in examples() else ""
    return page(request, "new.html", examples=examples(), text=text, based_on=example, faults=[])


@router.post("/jobs")
async def submit_from_page(request: Request, caller: Writer) -> Response:
    def answer(submission: _Submission) -> Response:
        try:
            request.state.job_id = submission.submit(caller)
        except QueueFull as error:
            raise HTTPException(429, str(error), {"Retry-After": "10"}) from None
        except InvalidSpec as error:
            faults = [(fault, submission.file_of(fault)) for fault in error.faults]
            text = submission.text if len(submission.text) <= _MAX_ECHO else ""
            again = {"text": text, "based_on": submission.based_on, "faults": faults}
            return page(request, "new.html", 422, examples=examples(), **again)
        return see(f"/jobs/{request.state.job_id}")

    async with form_with_files(request) as form:
        return await to_thread.run_sync(answer, _Submission(form), limiter=caller.gateway.checkers)
