"""What is known of a GPU, and so decides its routes. Tests can give a GPU another's profile."""

from typing import NamedTuple

Version = tuple[int, int, int]

# The compute capabilities on which the package's kernels were timed against cuBLAS.
MEASURED = {90: "Hopper"}
ANY_LENGTH = 2**63 - 1


class Profile(NamedTuple):
    capability: int
    architecture: int  # that kernels are compiled for
    cache_bytes: int
    has_pools: bool
    bandwidth: float  # of its memory, in bytes a second
    cublas: Version | None = None  # None for the one that is installed
    has_loops: bool = True  # in graphs, if CUDA is new enough

    @property
    def name(self) -> str:
        return MEASURED.get(self.capability, "unmeasured")

    @property
    def is_measured(self) -> bool:
        """If not, the package's kernels only do what cuBLAS cannot."""
        return self.capability in MEASURED

    @property
    def has_fast_memory(self) -> bool:
        """This tells an H200 from an H100."""
        return self.bandwidth > 4e12


def shares_in_batches(capability: int, cublas: Version) -> bool:
    """By NVIDIA's release notes, some versions read out of bounds with a batch stride of 0."""
    return not (capability // 10 == 12 and (13, 1) <= cublas[:2] <= (13, 6))


def longest_transpose(cublas: Version) -> int:
    """By the same notes, one version gets a transposed gemv wrong past so many outputs."""
    return 3_145_680 if cublas == (13, 6, 0) else ANY_LENGTH
