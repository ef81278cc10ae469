"""The study file's schema, from which both its validation and its reference page come."""

import difflib
import os
import re
import warnings
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from reconcile.errors import InputError
from reconcile.inputs.files import MEGABYTE, read_text
from reconcile.inputs.substitution import usual_spelling

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = re.compile(r"(\d+(?:\.\d+)?) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *")
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)")


def _resolve(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path) or len(str(path)) > 4000:
        raise ValueError("it is not a path")
    folder = (info.context or {}).get("folder", Path.cwd())
    return Path(os.path.realpath(folder)) / os.path.expanduser(path)  # noqa: PTH111


def _duration(value: Any) -> Any:
    if isinstance(value, timedelta) or str(value).startswith("P"):  # ISO 8601, as stored with results
        return value
    text = str(value).strip().lower()
    if clock := _CLOCK.fullmatch(text):
        counts = zip(clock.groups("0"), _SECONDS, strict=True)
        text = "".join(count + unit for count, unit in counts)
    if len(text) > 40 or _SPAN.sub("", text):
        raise ValueError("give a time with its unit, such as 90m, 23h, 2d or 23:00:00")
    seconds = sum(float(count) * _SECONDS[unit[0]] for count, unit in _SPAN.findall(text))
    if not 0 < seconds < 1e9:
        raise ValueError("give a time above zero and under 30 years")
    return timedelta(seconds=seconds)


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _keyword(value: Any) -> Any:
    keywords = ("infer", "auto", "dna", "protein", "anywhere", "start", "end")
    return value.lower() if isinstance(value, str) and value.lower() in keywords else value


def _gene_pattern(pattern: str) -> str:
    try:
        with warnings.catch_warnings(action="error"):  # as for [[:alpha:]], which Python reads otherwise
            groups = re.compile(pattern).groups
    except (re.error, Warning, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    if groups != 1:
        raise ValueError("needs exactly one (group), around the species' name")
    return pattern


def _substitution(name: str, info: ValidationInfo) -> str:
    return usual_spelling(name, lambda path: _resolve(path, info))


Location = Annotated[Path, AfterValidator(_resolve)]
_ANY_CASE = BeforeValidator(_keyword)
Lines = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
Word = Annotated[str, Field(pattern=r"^[\w.,@+-]+$")]


class _Block(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {
            key: value for key, value in values.items() if value is not None or key not in cls.model_fields
        }


class ObservedSettings(_Block):
    min_genes: int | None = Field(default=None, ge=1)
    """Families with fewer genes were left out. By default the smallest family's size, up to 4."""
    min_species: int | None = Field(default=None, ge=1)
    """Families in fewer species were left out. By default the fewest in any family, up to 4."""
    max_genes: int | None = Field(default=None, ge=1)
    """Families with more genes were left out."""


class ModelSettings(_Block):
    branch_rates: bool = True
    """Each species branch has its own rates of duplication and loss."""
    family_rates: bool = True
    """Each family has its own rates of duplication and loss."""
    clock: bool = True
    """Gene branch lengths are shrunk toward the species tree's, by a relaxed clock."""
    substitution: Annotated[str, AfterValidator(_substitution)] = "auto"
    """`auto`, which learns the model from the genome; or `CAT-GTR`; or `LG`, `WAG`, `JTT`, `GTR`, `HKY` or a
    matrix file in PAML's format, each with `+F` and `+G4` as wanted."""


class SlurmSettings(_Block):
    partition: Word | None = None
    """The partition that jobs are sent to."""
    account: Word | None = None
    """The account that jobs are charged to."""
    setup: Lines = ()
    """Shell lines that each job runs first, such as `module load openmpi`."""


class SimulateSettings(_Block):
    species: int = Field(default=12, ge=2, le=1000)
    """How many species a random tree gets, where the file `species_tree` does not exist yet."""
    families: int = Field(default=100, ge=1, le=1_000_000)
    """How many families pass the filter and are written."""
    sites: int = Field(default=300, ge=1, le=100_000)
    """The median length of an alignment."""
    gaps: float = Field(default=0.0, ge=0, le=0.9)
    """The mean share of a gene's sites that are gaps."""
    coding: bool = False
    """DNA has three codon positions, each with its own rate and model."""
    duplications: float = Field(default=0.3, ge=0, le=100)
    """Duplications a copy, from the root to an average tip, at the median rates."""
    losses: float = Field(default=0.3, ge=0, le=100)
    """Losses, likewise."""
    stem_duplications: float = Field(default=0.1, ge=0, le=100)
    """Duplications a copy above the root."""
    late_origins: float = Field(default=0.1, ge=0, lt=1)
    """The share of all families, extinct ones too, that start below the root."""
    branch_sd: float = Field(default=0.3, ge=0, le=3)
    """The scale of the branches' effects on log rates of duplication, loss and substitution."""
    family_sd: float = Field(default=0.5, ge=0, le=3)
    """The sd of the families' log rates of duplication and loss."""
    substitutions: float = Field(default=0.6, gt=0, le=100)
    """Substitutions a site, from the root to an average tip, in the median family."""
    from_prior: bool = False
    """Draw every global parameter from the model's prior, in place of the seven keys above."""


class Settings(_Block):
    """A study file, with every path absolute."""

    species_tree: Annotated[Literal["infer"], _ANY_CASE] | Location = Field(union_mode="left_to_right")
    """A Newick or NEXUS file, or `infer`."""
    alignments: Location | None = None
    """A folder or a glob of alignments, one file a family."""
    gene_trees: Location | None = None
    """A folder or a glob of tree samples or single trees, or one table of `family` and `tree`."""
    families: Location | None = None
    """A GeneRax or AleRax families file. Its alignments are used if every family has one, else its trees."""
    exclude: Lines = ()
    """Families to leave out, by name or by a pattern such as `OG00000*`."""
    mapping: Location | None = None
    """A table of gene and species, or a folder or glob of per-family files. Not needed where gene names
    hold the species' name."""
    species_pattern: Annotated[str, AfterValidator(_gene_pattern)] | None = None
    """A regular expression whose one group finds the species in a gene's name, such as `'_([A-Z]+)$'`."""
    species_in_name: Annotated[Literal["anywhere", "start", "end"], _ANY_CASE] = "anywhere"
    """With no mapping or pattern, where a gene's name holds its species: `anywhere`, `start` or `end`."""
    sequence_type: Annotated[Literal["auto", "dna", "protein"], _ANY_CASE] = "auto"
    """What the alignments hold: `dna`, `protein`, or `auto` to tell by their letters."""
    burn_in: float | None = Field(default=None, ge=0, lt=1)
    """The share of each tree file to drop from its start. By default 0.25 for MCMC output, else 0."""
    output: Location = Field(default=Path("results"), validate_default=True)
    """The folder for results."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """The same seed and inputs give the same results."""
    fdr: float = Field(default=0.05, gt=0, le=1)
    """The false discovery rate of the calls in `orthologs.tsv`."""
    observed: ObservedSettings = ObservedSettings()
    """How the families were filtered before they came here."""
    missing: Location | None = None
    """A table of species and the fraction of its genes that the annotation lacks."""
    outgroup: Lines = ()
    """Species that root the species tree."""
    root: Annotated[Literal["infer"], _ANY_CASE] | None = None
    """`infer` keeps the species tree's topology and samples its root."""
    effort: float = Field(default=1.0, gt=0, le=1e6)
    """Scales the effective sample size that ends a run."""
    time_limit: Annotated[timedelta, BeforeValidator(_duration)] | None = None
    """Stop, resumable, before this much time has passed: `90m`, `23h`, `2d` or `23:00:00`."""
    model: ModelSettings = ModelSettings()
    """Switches for the model's levels."""
    slurm: SlurmSettings = SlurmSettings()
    """What `reconcile slurm` puts in job scripts."""
    simulate: SimulateSettings = SimulateSettings()
    """What `reconcile simulate` writes to the input paths above."""

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if [self.alignments, self.gene_trees, self.families].count(None) != 2:
            raise ValueError("give exactly one of `alignments`, `gene_trees` and `families`")
        if self.outgroup and self.root:
            raise ValueError("give `outgroup` or `root: infer`, not both")
        if self.mapping and self.species_pattern:
            raise ValueError("give `mapping` or `species_pattern`, not both")
        return self


BLOCKS: dict[str, type[BaseModel]] = {
    "": Settings,
    "observed.": ObservedSettings,
    "model.": ModelSettings,
    "slurm.": SlurmSettings,
    "simulate.": SimulateSettings,
}


def read_settings(path: Path | str) -> Settings:
    """Read a study file, or raise `InputError` with every fault in it."""
    path = Path(path)
    try:
        # Every value stays text until the schema types it, or YAML would read the species NO as false,
        # the account 0123 as 83, and 23:00:00 as a number.
        text = read_text(path, MEGABYTE).replace("\N{NO-BREAK SPACE}", " ").expandtabs(4)
        document = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InputError(
            f"{where}: not valid YAML: {cause}. Put a space after each key's colon, and quotes around a "
            "value that starts with * or holds a colon."
        ) from error
    if not isinstance(document, yaml.MappingNode):
        raise InputError(f"{path}: not a study file of `key: value` lines. `reconcile init` writes one.")
    lines: dict[str, int] = {}
    values = _plain(document, "", lines, path)
    try:
        return Settings.model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        faults = (_explain(fault, path, lines) for fault in error.errors())
        raise InputError("\n".join(dict.fromkeys(faults))) from error


def _plain(node: yaml.Node, key: str, lines: dict[str, int], path: Path) -> Any:
    """A node's value, as deep as the schema goes. Each key's line is added to `lines`."""
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [item.value if isinstance(item, yaml.ScalarNode) else {} for item in node.value]
    prefix = key and f"{key}."
    values = {}
    for name, value in node.value if prefix in BLOCKS else ():
        word = name.value.lower() if isinstance(name, yaml.ScalarNode) else "?"
        line = name.start_mark.line + 1
        if word in values:
            raise InputError(f"{path}, line {line}: `{prefix}{word}` is given twice. Keep one.")
        lines[prefix + word] = line
        values[word] = _plain(value, prefix + word, lines, path)
    return values


def _explain(fault: Mapping[str, Any], path: Path, lines: dict[str, int]) -> str:
    parts = [str(part) for part in fault["loc"]]
    key = ".".join(parts[: 2 if parts and f"{parts[0]}." in BLOCKS else 1])
    where = f"{path}, line {lines[key]}" if key in lines else str(path)
    if fault["type"] == "missing":
        return f"{where}: `{key}` is missing. {Settings.model_fields[key].description}"
    if fault["type"] == "extra_forbidden":
        known = {name: prefix + name for prefix, block in BLOCKS.items() for name in block.model_fields}
        nearest = difflib.get_close_matches(parts[-1], known, n=1, cutoff=0)[0]
        return f"{where}: unknown key `{key}`. Did you mean `{known[nearest]}`?"
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if fault["type"] == "model_type":
        cause = f"it should hold the keys {', '.join(BLOCKS[f'{key}.'].model_fields)}"
    return f"{where}: `{key}` is {repr(fault['input'])[:200]}: {cause}." if key else f"{where}: {cause}."
