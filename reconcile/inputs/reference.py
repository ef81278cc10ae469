"""The study file's reference page, from its schema: `python -m reconcile.inputs.reference`."""

from pydantic.fields import FieldInfo

from reconcile.inputs.settings import BLOCKS

_HEADING = """\
# The study file

<!-- Written by `python -m reconcile.inputs.reference > docs/study-file.md`. Edit inputs/settings.py. -->

A study file is YAML. Its paths start from its own folder. It needs `species_tree` and one of
`alignments`, `gene_trees` and `families`. A key with a dot sits in a block, as in `model: {clock: false}`.
[Inputs](inputs.md) describes the files, and `configs/` holds examples.

| Key | Default | Meaning |
| --- | --- | --- |
"""


def reference_page() -> str:
    return _HEADING + "".join(
        f"| `{prefix}{name}` | {_default(field)} | {' '.join((field.description or '').split())} |\n"
        for prefix, block in BLOCKS.items()
        for name, field in block.model_fields.items()
        if f"{name}." not in BLOCKS
    )


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, ()) else f"`{str(field.default).lower()}`"


if __name__ == "__main__":
    print(reference_page(), end="")
