"""Random streams that are named, so that no result depends on where or when it is computed."""

from hashlib import blake2b

from numpy.random import PCG64DXSM, Generator


class Stream:
    """One generator that jumps from name to name: a new one would cost ten times as much."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._bits = PCG64DXSM(0)
        self._state = self._bits.state
        self._generator = Generator(self._bits)

    def at(self, *name: str | int) -> Generator:
        """The stream of this name, from its start. It is good until the next call."""
        digest = blake2b(ascii((self._seed, name)).encode(), digest_size=16).digest()
        self._state["state"]["state"] = int.from_bytes(digest)
        self._bits.state = self._state
        return self._generator
