"""Working copies of real packages, as their authors would have them checked out."""

import json
import shutil
from pathlib import Path


def rxjs(corpus: Path, folder: Path) -> Path:
    """Its own tsconfig has options that TypeScript 7 has dropped."""
    root = folder / "rxjs"
    shutil.copytree(corpus / "big/rxjs/src", root / "src", ignore=shutil.ignore_patterns("tsconfig*", "*.js", "umd.ts"))
    options = {"strict": True, "noEmit": True, "target": "esnext", "module": "preserve", "lib": ["esnext", "dom"]}
    (root / "tsconfig.json").write_text(json.dumps({"compilerOptions": options, "include": ["src"]}))
    return root


def click(corpus: Path, folder: Path) -> Path:
    return Path(shutil.copytree(corpus / "small/click", folder / "click", ignore=shutil.ignore_patterns("examples")))
