"""Reading, checking and fingerprinting the TOML configs of all commands."""

import difflib
import hashlib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import tomli_w

import fewbits
from fewbits.errors import InputError

MAX_CONFIG_BYTES = 16 * 2**20
MAX_HASHED_BYTES = 2**30
"""A larger file is known by its size and time, so that a reader can refuse it without delay."""


class Config(pydantic.BaseModel):
    """A command's settings, or a part of them.

    A `Path` field, or a list of them, names an input file. It is taken relative to the config
    file, must exist, and its contents count in the run's fingerprint.
    """

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, settings: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in settings if isinstance(settings, Mapping) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}"
                raise ValueError(f"unknown key '{key}'; {hint}")
        return settings

    @pydantic.field_validator("*")
    @classmethod
    def _locate_files(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(cls._locate_files(item, info) for item in value)
        if not isinstance(value, Path):
            return value
        path = (Path(info.context or ".") / value.expanduser()).resolve()
        if not path.is_file():
            raise ValueError(f"there is no file {path}")
        return path


Settings = TypeVar("Settings", bound=Config)


def load_config(kind: type[Settings], path: Path | str | None = None, **options: Any) -> Settings:
    """Read a config file, or take the defaults. Options that are not None override it."""
    settings = {} if path is None else _read_toml(Path(path))
    for key, value in options.items():
        if value is not None:
            settings[key] = value.absolute() if isinstance(value, Path) else value
    try:
        return kind.model_validate(settings, context=None if path is None else Path(path).parent)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in problem["loc"])
        parts = [path, key.lstrip("."), problem["msg"].removeprefix("Value error, ")]
        raise InputError(": ".join(str(part) for part in parts if part)) from None


def to_toml(config: Config) -> str:
    """The config with every default spelt out, as `load_config` reads it."""
    settings = config.model_dump(exclude_none=True, by_alias=True)
    return tomli_w.dumps(_with_text_paths(settings), multiline_strings=True)


def fingerprint(command: str, config: Config) -> str:
    """A digest of all that decides a run's results: release, settings and input files."""
    digest = hashlib.sha256(f"{fewbits.__version__} {command}\n{to_toml(config)}".encode())
    for path in _paths(config.model_dump()):
        if (status := path.stat()).st_size > MAX_HASHED_BYTES:
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            continue
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:20]


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no config file {path}")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MB, the limit for a config")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _with_text_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_text_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_text_paths(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)
