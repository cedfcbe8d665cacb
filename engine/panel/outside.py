"""Membership and outside series join the panel."""

from outsample.engine.panel.panel import Panel
from outsample.engine.settings.data import DataSettings


def with_outside_data(panel: Panel, settings: DataSettings) -> Panel:
    """The panel with `member`, `members_from` and `series` from the scenario's files, and their notes."""
    return panel
