"""A sorted set of equal-width keys that can count, with no Python object per key.

Keys lie end to end in blocks of bytes. A B+tree above the blocks holds how many keys are under each child,
so finding a key's place, or the key at a place, takes O(log n).

>>> keys = PackedKeys(width=1)
>>> for key in (b"c", b"a", b"b"): keys.add(key)
>>> keys.count_before(b"c"), keys.between(0, 2)
(2, [b'a', b'b'])
"""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import numpy

BLOCK_KEYS = 128  # so that a block's count is one of the small integers that Python shares
FAN_OUT = 32


class Node:
    """Child `i` holds the keys from `bounds[i - 1]` up to `bounds[i]`. All are nodes, or all blocks."""

    __slots__ = ("bounds", "children", "counts")

    def __init__(self, children: list[Any], counts: list[int], bounds: list[bytes]) -> None:
        self.children, self.counts, self.bounds = children, counts, bounds


@cache
def _spans(width: int, block_keys: int) -> list[slice]:
    """Where each key of a block lies. Bisecting over these keeps the whole search in C."""
    return [slice(n * width, (n + 1) * width) for n in range(2 * block_keys + 1)]


def sort_in_place(packed: bytearray, width: int) -> None:
    """Releases the GIL, so it suits a thread."""
    numpy.frombuffer(packed, dtype=f"S{width}").sort()


def cut_blocks(packed: bytearray, width: int, block_keys: int = BLOCK_KEYS) -> Iterator[bytes]:
    """Yields sorted keys in blocks, last first, and frees them as it goes."""
    size = width * block_keys
    while packed:
        yield bytes(packed[-size:])
        del packed[-size:]


class PackedKeys:
    def __init__(
        self,
        width: int,
        blocks: list[bytes] | None = None,
        block_keys: int = BLOCK_KEYS,
        fan_out: int = FAN_OUT,
    ) -> None:
        """Blocks and nodes start at `block_keys` and `fan_out`, and split at twice that."""
        self.width, self._block_keys, self._fan_out = width, block_keys, fan_out
        self._spans = _spans(width, block_keys)
        level: list[Any] = blocks or [b""]
        counts = [len(block) // width for block in level]
        firsts = [block[:width] for block in level]
        self.total = sum(counts)
        self._height = 0
        while len(level) > 1 or not self._height:
            starts = range(0, len(level), fan_out)
            level = [
                Node(level[n : n + fan_out], counts[n : n + fan_out], firsts[n + 1 : n + fan_out])
                for n in starts
            ]
            counts, firsts = [sum(node.counts) for node in level], firsts[::fan_out]
            self._height += 1
        self._root: Node = level[0]

    def count_before(self, key: bytes) -> int:
        """How many keys sort before this one, which may be absent or only a prefix."""
        count, child = 0, self._root
        block: Any
        while type(child) is Node:
            at = bisect_right(child.bounds, key)
            count += sum(child.counts[:at])
            block = child = child.children[at]
        return count + bisect_left(self._spans, key, 0, len(block) // self.width, key=block.__getitem__)

    def between(self, start: int, stop: int) -> list[bytes]:
        """The keys at places [`start`, `stop`)."""
        keys: list[bytes] = []
        stop = min(stop, self.total)
        while (place := start + len(keys)) < stop:
            block: Any = self._root
            for _ in range(self._height):
                ends = list(accumulate(block.counts))
                at = bisect_right(ends, place)
                place -= ends[at] - block.counts[at]
                block = block.children[at]
            last = min(place + stop - start - len(keys), len(block) // self.width)
            keys += map(block.__getitem__, self._spans[place:last])
        return keys

    def add(self, key: bytes) -> None:
        node, at = self._count_towards(key, 1)
        block, spans = node.children[at], self._spans
        span = spans[bisect_left(spans, key, 0, node.counts[at] - 1, key=block.__getitem__)]
        if block[span] == key:
            self._count_towards(key, -1)
            return
        node.children[at] = b"".join((block[: span.start], key, block[span.start :]))
        if node.counts[at] >= 2 * self._block_keys:
            self._split(self._path_to(key))

    def discard(self, key: bytes) -> None:
        node, at = self._count_towards(key, -1)
        block = node.children[at]
        # Reading the block from its start is quicker than bisecting it, which waits on memory at each step.
        start = block.find(key)
        while start > 0 and start % self.width:
            start = block.find(key, start + 1)
        if start < 0:
            self._count_towards(key, 1)
            return
        node.children[at] = block[:start] + block[start + self.width :]
        if node.counts[at] <= self._block_keys // 2:
            self._shrink(self._path_to(key))

    def _count_towards(self, key: bytes, change: int) -> tuple[Node, int]:
        """Changes every count on the way to the key's block. Returns the block's node and its place."""
        self.total += change
        child = self._root
        while type(child) is Node:
            node = child
            at = bisect_right(node.bounds, key)
            node.counts[at] += change
            child = node.children[at]
        return node, at

    def _path_to(self, key: bytes) -> list[tuple[Node, int]]:
        path, node = [], self._root
        for _ in range(self._height):
            path.append((node, at := bisect_right(node.bounds, key)))
            node = node.children[at]
        return path

    def _split(self, path: list[tuple[Node, int]]) -> None:
        node, at = path.pop()
        block, half = node.children[at], node.counts[at] // 2
        cut = self._spans[half]
        node.children[at : at + 1] = block[: cut.start], block[cut.start :]
        node.counts[at : at + 1] = half, node.counts[at] - half
        node.bounds.insert(at, block[cut])
        while len(node.children) >= 2 * (half := self._fan_out):
            if not path:
                self._root = Node([node], [self.total], [])
                self._height += 1
                path.append((self._root, 0))
            parent, at = path.pop()
            right = Node(node.children[half:], node.counts[half:], node.bounds[half:])
            parent.bounds.insert(at, node.bounds[half - 1])
            del node.children[half:], node.counts[half:], node.bounds[half - 1 :]
            parent.children.insert(at + 1, right)
            parent.counts[at : at + 1] = sum(node.counts), sum(right.counts)
            node = parent

    def _shrink(self, path: list[tuple[Node, int]]) -> None:
        """Merges a sparse block with its neighbour: rising totals would otherwise leave a trail of them."""
        node, at = path[-1]
        if len(node.children) > 1:
            at = max(at - 1, 0)
            node.children[at] += node.children.pop(at + 1)
            node.counts[at] += node.counts.pop(at + 1)
            del node.bounds[at]
            if node.counts[at] >= 2 * self._block_keys:
                self._split([*path[:-1], (node, at)])
        elif not node.counts[at]:
            for node, at in reversed(path):
                if len(node.children) > 1:
                    del node.children[at], node.counts[at], node.bounds[max(at - 1, 0)]
                    return

    def size_bytes(self) -> int:
        """Keys, blocks and tree together. Takes O(blocks)."""
        size, level = 0, [self._root]
        for _ in range(self._height):
            for node in level:
                parts = (node, node.children, node.counts, node.bounds, *node.counts, *node.bounds)
                size += sum(map(sys.getsizeof, parts))
            level = [*node.children for node in level]
        return size + sum(map(sys.getsizeof, level))
