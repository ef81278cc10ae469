import pytest

from reconcile.errors import InputError
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import load_study

FILES = {
    "study.yaml": "species_tree: species.nwk\nalignments: families/\nmapping: mapping.tsv\n",
    "species.nwk": "(((Homo_sapiens:1,Pan:1):2,Mus:3):4,Gallus:7);\n",
    "mapping.tsv": "h1\tHomo_sapiens\np1\tPan\nm1\tMus\ng1\tGallus\nh2\tHomo_sapiens\nm2\tMus\n",
    "families/one.fasta": ">h1\nMKVLEF\n>p1\nMKVLDF\n>m1\nMRV-EF\n>g1\nMRILEF\n",
    "families/two.fasta": ">h2\nWWPQ\n>m2\nWYPQ\n",
}


class Folder:
    """A small valid study, whose files a test replaces, adds to, or removes with None."""

    def __init__(self, path):
        self.path = path
        self.write(FILES)

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def set_keys(self, keys):
        """Each is set in the study file, or taken out of it with None."""
        if keys:
            keys = dict(line.split(": ") for line in FILES["study.yaml"].splitlines()) | keys
            self.write({"study.yaml": "".join(f"{k}: {v}\n" for k, v in keys.items() if v is not None)})

    def load(self, files=None, **keys):
        self.write(files or {})
        self.set_keys(keys)
        return load_study(read_settings(self.path / "study.yaml"))

    def refusal(self, files=None, **keys):
        with pytest.raises(InputError) as error:
            self.load(files, **keys)
        return str(error.value)

    def species_of(self, files=None, **keys):
        """The species of the first family's genes."""
        study = self.load(files, **keys)
        return [study.species.names[tip] for tip in study.families[0].species]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
