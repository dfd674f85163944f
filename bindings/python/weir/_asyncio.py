# SPDX-License-Identifier: MIT
"""`await fence`. It is apart so that other programs need not import asyncio."""

import asyncio
import os

from weir._core import Fence


async def wait(fence: Fence) -> None:
    if not fence.done():
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        descriptor = fence.to_fd()
        try:
            loop.add_reader(descriptor, ended.set)
            await ended.wait()
        finally:
            loop.remove_reader(descriptor)
            os.close(descriptor)
    fence.wait(0)
