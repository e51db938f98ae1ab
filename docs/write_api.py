"""Write docs/api.md from the public names' signatures and docstrings. Run it after changing one."""

import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import fewbits

PAGE = Path(__file__).with_name("api.md")
PACKAGES = [
    *("transfer", "compression", "mdp", "envs", "policies", "behavior", "explore", "deep"),
    *("information", "tables", "runs"),
]
MARK = "<!-- Written by write_api.py from here on. -->\n"


def page() -> str:
    """The whole reference."""
    lines = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for package in PACKAGES:
        module = importlib.import_module(f"fewbits.{package}")
        lines += [f"## {package}\n", _summary(module) + "\n"]
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            lines += _entry(name, getattr(module, name), "*" if name in fewbits.__all__ else "")
        lines.append("")
    lines += ["## report\n", "Figures, as `fb.report.COMMAND.NAME`. Each returns its axes.\n"]
    for command in [*fewbits.report.__all__, "grid"]:
        module = importlib.import_module(f"fewbits.report.{command}")
        for name in sorted(name for name in dir(module) if name.startswith("plot_")):
            lines += _entry(f"{command}.{name}", getattr(module, name))
    return "\n".join(lines) + "\n"


def _entry(name: str, thing: object, mark: str = "") -> list[str]:
    thing = getattr(thing, "py_func", thing)
    if not (inspect.isfunction(thing) or inspect.isclass(thing)):
        return []
    entry = f"- `{name}({_parameters(thing)})`{mark}  \n  {_summary(thing)}"
    if inspect.isclass(thing):
        members = [
            f"`.{member}{'()' if inspect.isfunction(value) else ''}`"
            for member, value in vars(thing).items()
            if not member.startswith("_")
            and (inspect.isfunction(value) or isinstance(value, property))
        ]
        entry += f" Also {', '.join(members)}." if members else ""
    return [entry]


def _parameters(thing: object) -> str:
    if typing.is_typeddict(thing):
        return ", ".join(thing.__annotations__)
    bare = []
    for parameter in inspect.signature(thing).parameters.values():
        default = parameter.default
        if (callable(default) and default is not parameter.empty) or dataclasses.is_dataclass(
            default
        ):
            default = ...
        bare.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(bare))[1:-1].replace("Ellipsis", "...")


def _summary(thing: object) -> str:
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
