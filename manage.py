"""Set up a private environment in .venv, then run the app or the tests. It needs only Python 3.11 or later.

python manage.py app [OPTIONS]     the dashboard
python manage.py test [OPTIONS]    the tests
python manage.py setup EXTRA...    only install, with extras such as test or spark
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(extras: list[str]) -> None:
    """Install the pinned versions, unless that has been done for these extras and these pins."""
    pins = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")))
    stamps = [ENVIRONMENT / f"installed-{extra}-{pins.hexdigest()[:12]}" for extra in ["base", *extras]]
    if all(stamp.exists() for stamp in stamps):
        return
    print("Installing into .venv. This takes a few minutes the first time.", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    project = f".[{','.join(extras)}]" if extras else "."
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", "requirements.txt", "--editable", project]
    if subprocess.call(install, cwd=ROOT):
        sys.exit("The installation failed; pip's reason is above.")
    subprocess.call([PYTHON, "-m", "mobmrp_core.demo.study"])  # so that the first page opens at once
    for stamp in stamps:
        stamp.touch()


def main(task: str = "", *arguments: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - the one file that an older Python may be asked to run
        sys.exit("mobmrp-dashboard needs Python 3.11 or later.")
    tasks = {"app": ([], ["mobmrp_core.cli", "app"]), "test": (["test"], ["pytest"]), "setup": (list(arguments), [])}
    if task not in tasks:
        sys.exit(__doc__)
    extras, module = tasks[task]
    set_up(extras)
    try:
        return (
            subprocess.call([PYTHON, "-m", *module, *arguments], cwd=ROOT if task == "test" else None) if module else 0
        )
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
