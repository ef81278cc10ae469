"""A family's posterior as bytes. No pickles, so that other people's results are safe to read."""

import json
import struct

import numpy as np
from zstandard import compress, decompress

from reconcile.model.reconciled import FamilyPosterior, Reconciled

_SIZES = struct.Struct("<QQ")  # of the description and the pairs; the draws follow
# How each of `Reconciled`'s fields is stored, and its type in memory. Three digits do for a drawn length.
_STORED = ("<i2", "<f2", "<i2", "<i2", "<i2", "<f4")
_LOADED = (np.int32, np.float32, np.int32, np.int32, np.int32, np.float64)


def encode_posterior(family: FamilyPosterior) -> bytes:
    columns = [
        np.array(values).astype(stored)
        for values, stored in zip(zip(*family.draws, strict=True), _STORED, strict=False)
    ]
    description = {
        "name": family.name,
        "genes": family.genes,
        "species": family.species.tolist(),
        "status": family.status,
        "reason": family.reason,
        "diagnostics": family.diagnostics,
        "empty_genes": family.empty_genes,
        "shapes": [array.shape for array in (family.orthology, *columns)],
    }
    parts = [
        compress(json.dumps(description).encode()),
        compress(np.ascontiguousarray(family.orthology, "<u2").ravel().data),
        compress(b"".join(column.tobytes() for column in columns)),
    ]
    return b"".join([_SIZES.pack(len(parts[0]), len(parts[1])), *parts])


def describe_posterior(payload: bytes) -> dict:
    """The family's names, status and diagnostics, without unpacking its arrays."""
    size, _ = _SIZES.unpack_from(payload)
    return json.loads(decompress(payload[_SIZES.size : _SIZES.size + size]))


def decode_posterior(payload: bytes, draws: bool = True) -> FamilyPosterior:
    description = describe_posterior(payload)
    pairs_start, draws_start = _SIZES.size + np.cumsum(_SIZES.unpack_from(payload))
    pairs_shape, *shapes = description["shapes"]
    pairs = np.frombuffer(decompress(payload[pairs_start:draws_start]), "<u2")
    return FamilyPosterior(
        description["name"],
        tuple(description["genes"]),
        np.array(description["species"], np.int32),
        description["status"],
        description["reason"],
        _decode_draws(decompress(payload[draws_start:]), shapes) if draws and shapes else (),
        pairs.reshape(pairs_shape),
        description["diagnostics"],
        tuple(description["empty_genes"]),
    )


def _decode_draws(data: bytes, shapes: list[list[int]]) -> tuple[Reconciled, ...]:
    columns = []
    offset = 0
    for shape, stored, loaded in zip(shapes, _STORED, _LOADED, strict=True):
        column = np.frombuffer(data, stored, int(np.prod(shape)), offset)
        offset += column.nbytes
        values = column.reshape(shape).astype(loaded)
        columns.append(values.tolist() if len(shape) == 1 else values)
    return tuple(map(Reconciled, *columns))
