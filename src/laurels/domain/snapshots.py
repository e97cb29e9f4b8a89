"""A ranking's order as far as a snapshot knows it: each key of the top, and an estimate below."""

from collections.abc import Sequence

from laurels.domain.errors import IndexBehind
from laurels.domain.frozen import Frozen, Run
from laurels.domain.keys import PLAYER_BYTES

TOP_KEYS = 10_000
SAMPLES = 1000


class Snapshot:
    """`top` holds the keys up to `edge`."""

    def __init__(self, whole: Frozen, top: Run, edge: bytes) -> None:
        self.whole, self.top, self.edge = whole, top, edge
        self.total, self.version = max(whole.total, len(top)), whole.version

    def including(self, key: bytes) -> Snapshot:
        """With the key in its place, and without the one that its player had."""
        packed, width = self.top.packed, self.top.width
        at = packed.find(player := key[-PLAYER_BYTES:])
        while at >= 0 and (at + PLAYER_BYTES) % width:
            at = packed.find(player, at + 1)
        if at >= 0:
            packed = packed[: at + PLAYER_BYTES - width] + packed[at + PLAYER_BYTES :]
        if key <= self.edge:
            at = Run(packed, width).count_before(key) * width
            packed = packed[:at] + key + packed[at:]
        return Snapshot(self.whole, Run(packed, width), self.edge)

    async def count_before(self, key: bytes) -> int:
        if key <= self.edge:
            return self.top.count_before(key)
        return max(min(self._estimate(key), self.total - 1), len(self.top))

    async def between(self, start: int, stop: int) -> Sequence[bytes]:
        if start < self.total and min(stop, self.total) > len(self.top):
            raise IndexBehind(f"The ranking is loading, and only its top {len(self.top):,} can be listed.")
        return self.top.between(start, stop)

    def _estimate(self, key: bytes) -> int:
        """Takes the keys between two samples to be evenly spread, so it errs by less than `stride`."""
        samples, stride = Run(self.whole.samples, self.top.width), self.whole.stride
        after = samples.count_before(key)
        low, start = max((samples[after - 1], (after - 1) * stride), (self.edge, len(self.top) - 1))
        if after == len(samples):
            return (start + self.total) // 2
        least, own, most = (int.from_bytes(k.ljust(samples.width, b"\0")) for k in (low, key, samples[after]))
        return start + 1 + (after * stride - start - 1) * (own - least) // (most - least)
