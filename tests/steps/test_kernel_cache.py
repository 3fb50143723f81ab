"""A cached kernel must not outlive a change to any kernel that it calls."""

import ast
import shutil
from pathlib import Path

from fewmark.kernels import jit

KERNELS = Path(jit.__file__).parent


def test_an_edit_renames_the_kernels_that_depend_on_it(tmp_path, monkeypatch):
    folder = shutil.copytree(KERNELS, tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(jit, "__file__", str(folder / "jit.py"))

    def digests():
        jit._digest.cache_clear()
        return {path.relative_to(folder).as_posix(): jit._digest(path) for path in folder.rglob("*.py")}

    def changed_by(name):
        before = digests()
        (folder / name).write_bytes((folder / name).read_bytes() + b"# edited\n")
        return {path for path, digest in digests().items() if digest != before[path]}

    assert changed_by("linear/smo.py") == {"linear/smo.py", "wrappers.py", "fuzzy.py"}
    assert {"trees/records.py", "trees/projections.py"} < changed_by("trees/lanes.py")
    assert {"linear/lasso.py", "trees/voting.py"} < changed_by("jit.py")


def test_kernels_import_the_package_only_in_the_form_that_the_digest_follows():
    for path in KERNELS.rglob("*.py"):
        source = path.read_bytes()
        followed = {f"from fewmark.kernels.{name.decode()}" for name in jit._IMPORT.findall(source)}
        imports = [
            ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        own = {line.partition(" import ")[0] for line in imports if "fewmark" in line or line.startswith("from .")}
        assert own <= followed | {"from fewmark.arrays"}, path
