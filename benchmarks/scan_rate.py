"""How often the content scan flags skills that are known to be harmless.

python benchmarks/scan_rate.py FOLDER_OF_SKILLS
"""

import time
from pathlib import Path

import click

from kilearn_core.scan import scan_files

# Against any earlier version a plain link to a new host counts; in a new skill it does not.
EARLIER_VERSIONS = {"as a new skill": {}, "as a change that adds every line": {"SKILL.md": "\n"}}


def read_skill(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_text("utf-8", "replace") for path in files}


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(root: Path) -> None:
    skills = {path.parent: read_skill(path.parent) for path in sorted(root.rglob("SKILL.md"))}
    lines = sum(text.count("\n") for files in skills.values() for text in files.values())
    click.echo(f"{len(skills)} skills, {lines} lines")
    for label, known in EARLIER_VERSIONS.items():
        started = time.process_time()
        found = {folder: scan_files(files, known) for folder, files in skills.items()}
        seconds = time.process_time() - started
        flagged, findings = sum(map(bool, found.values())), sum(map(len, found.values()))
        click.echo(f"\n{label}: {flagged} skills, {findings} findings, {seconds:.2f} s of CPU")
        for folder, each in found.items():
            for finding in each:
                click.echo(
                    f"  {folder.name}/{finding.place} {finding.rule}: {finding.excerpt:.110}"
                )


if __name__ == "__main__":
    main()
