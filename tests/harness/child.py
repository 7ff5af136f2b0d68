"""Processes in which checks run with other numbers of threads, and may crash."""

import multiprocessing
import os
from unittest import mock

import threadpoolctl

PATIENCE = 300  # seconds for one case
CHILDREN = {}  # by their number of threads; they are kept, because importing is slow


def in_child(threads, function, *arguments):
    """The failure, or None, that `function(announce, *arguments)` returns in such a process.

    The function announces each case before running it, so that a crash can be traced to one.
    """
    process, pipe = CHILDREN.pop(threads, None) or start(threads)
    pipe.send((function, arguments))
    case = "before the first case"
    try:
        while pipe.poll(PATIENCE):
            finished, text = pipe.recv()
            if finished:
                CHILDREN[threads] = process, pipe
                return text
            case = text
        return f"{case}\n    hung for {PATIENCE} seconds"
    except (EOFError, ConnectionError):
        process.join()
        return f"{case}\n    the process died with exit code {process.exitcode}"
    finally:
        if threads not in CHILDREN:
            process.kill()


def start(threads):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(theirs, threads), daemon=True)
    # SciPy 1.15's OpenBLAS crashes if it starts with one thread and is then given more.
    counts = dict.fromkeys(["BLASFACADE_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
    with mock.patch.dict(os.environ, counts, OPENBLAS_THREAD_TIMEOUT="4"):
        process.start()
    theirs.close()
    return process, ours


def serve(pipe, threads):
    # Unlike OpenBLAS's variables, this can ask for more threads than there are cores.
    threadpoolctl.threadpool_limits(threads)
    while True:
        function, arguments = pipe.recv()
        pipe.send((True, function(lambda case: pipe.send((False, case)), *arguments)))
