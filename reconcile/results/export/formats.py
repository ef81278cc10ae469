"""The names of the formats, where the command line can read them without loading anything."""

from typing import Literal

Format = Literal["orthoxml", "recphyloxml", "nhx", "samples", "itol"]
