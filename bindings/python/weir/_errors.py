# SPDX-License-Identifier: MIT
"""The exceptions, and which one each of libweir's codes becomes."""

import errno
from collections.abc import Collection


class Error(OSError):
    """A failure in weir. Its text is weir's message, and errno is the code."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class InvalidArgument(Error, ValueError):
    """An argument is malformed, out of range, over a limit, or another device's."""


class NotFound(Error):
    """There is no such device, file, entry, input, output or dimension."""


class Unsupported(Error):
    """The device lacks what this needs."""


class Timeout(Error, TimeoutError):
    """The work is still pending."""


class Cancelled(Error):
    """The stream was reset, the device was closed or aborted, or a fence was dropped."""


class DeviceLost(Error):
    """The device, its daemon or the link to it is gone. Open the device again."""


class ImportFailed(Error):
    """The importer is missing, or could not compile the model."""


_CLASSES: dict[int, type[Error]] = {
    errno.EINVAL: InvalidArgument,
    errno.ERANGE: InvalidArgument,
    errno.E2BIG: InvalidArgument,
    errno.EXDEV: InvalidArgument,
    errno.ENOENT: NotFound,
    errno.EOPNOTSUPP: Unsupported,
    errno.ETIMEDOUT: Timeout,
    errno.ECANCELED: Cancelled,
    errno.ENODEV: DeviceLost,
    errno.ECONNRESET: DeviceLost,
}


def error(code: int, message: bytes) -> Error:
    return _CLASSES.get(code, Error)(code, message.decode(errors="backslashreplace"))


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def unknown(kind: str, name: object, known: Collection[str]) -> Error:
    return NotFound(errno.ENOENT, f"the plan has no {kind} {name!r}; it has {_listed(known)}")


def wrong_inputs(given: Collection[str], needed: Collection[str]) -> Error:
    for name in given:
        if name not in needed:
            return unknown("input", name, needed)
    missing = [name for name in needed if name not in given]
    return InvalidArgument(errno.EINVAL, f"these inputs are missing: {_listed(missing)}")
