"""What is measured on a fitted face. Each measure is one module, which declares its own CSV columns."""

from collections.abc import Iterable

from aamtrack.errors import AamtrackError
from aamtrack.measures import action_units, blendshapes, gaze, openings, pose, visibility
from aamtrack.measures.group import Group
from aamtrack.measures.memory import Memory as Memory

_MODULES = pose, openings, visibility, gaze, action_units, blendshapes
GROUPS = {group.name: group for group in (*(module.GROUP for module in _MODULES), pose.GROUP_3D)}  # in the CSV's order


def chosen_groups(columns: str | Iterable[str] | None = None) -> list[Group]:
    """The groups that `columns` names, as a list or with commas between. "all" is all, and None the default ones."""
    if columns is None:
        return [group for group in GROUPS.values() if group.is_default]
    names = {name.strip().lower() for name in (columns.split(",") if isinstance(columns, str) else columns)} - {""}
    if unknown := names - {"all", *GROUPS}:
        raise AamtrackError(f"there is no group of columns {min(unknown)!r}: choose from {', '.join(GROUPS)} or all")
    return [group for group in GROUPS.values() if names & {"all", group.name}]
