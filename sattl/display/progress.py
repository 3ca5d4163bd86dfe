"""Progress in a notebook, where nobody reads the log."""

import sys
from html import escape
from typing import Any


class NotebookBar:
    """One bar, which is redrawn in place. Outside a notebook it does nothing."""

    def __init__(self) -> None:
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        self._display: Any = sys.modules["IPython.display"].display if hasattr(shell, "kernel") else None
        self._handle: Any = None

    @property
    def is_shown(self) -> bool:
        """Whether it has appeared."""
        return self._handle is not None

    def show(self, share: float, text: str) -> None:
        """Show that this share of the work is done."""
        bundle = {
            "text/html": f'<progress value="{share:.3f}"></progress> {escape(text)}',
            "text/plain": f"{share:.0%} {text}",
        }
        if self._handle:
            self._handle.update(bundle, raw=True)
        elif self._display:
            self._handle = self._display(bundle, raw=True, display_id=True)
