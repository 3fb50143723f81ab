"""Where recipe files are."""

from pathlib import Path

from fewmark.errors import FewmarkError, suggest


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def recipe_path(source: str | Path) -> Path:
    """The file of a built-in recipe's name, or the user's own file."""
    built_in = built_in_recipes()
    if isinstance(source, str) and source.lower() in built_in:
        return built_in[source.lower()]
    if Path(source).is_file():
        return Path(source)
    raise FewmarkError(f"'{source}' is neither a recipe file nor a built-in recipe. {suggest(str(source), built_in)}")
