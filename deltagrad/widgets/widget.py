"""What the widgets share: refusing a misspelt setting, and what a saved notebook shows."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import anywidget

RUN_THE_CELL = "This widget is not running. Run the cell to use it."
# With the kernel gone, none of a widget's code runs, and JupyterLab writes "model not found" in its
# place. This style is saved as the next output, and puts our words in place of those.
_LOST = ".jp-OutputArea-child:has(+ * .dg-epilogue) > .jupyter-widgets:not(:has(*))"
EPILOGUE = f"""<style class="dg-epilogue">
{_LOST} {{ font-size: 0; }}
{_LOST}::after {{ content: "{RUN_THE_CELL}"; font: bold 15px Arial, sans-serif; }}
.jp-OutputArea-child:has(.dg-epilogue) {{ display: none; }}
</style>"""


class Widget(anywidget.AnyWidget):
    """A widget that says to run its cell wherever it cannot be shown."""

    _settable: Sequence[str] = ()
    """The settings' names. Once a widget has set this, it takes no new attribute."""

    def __setattr__(self, name: str, value: Any) -> None:
        is_known = name[0] == "_" or hasattr(type(self), name) or name in vars(self)
        if self._settable and not is_known:
            near = get_close_matches(name, self._settable, 1, 0.3) or self._settable
            raise AttributeError(
                f"a {type(self).__name__} has no setting '{name}'. Did you mean '{near[0]}'?"
            )
        super().__setattr__(name, value)

    def _ipython_display_(self) -> None:
        from IPython.display import publish_display_data

        publish: Any = publish_display_data
        data, metadata = self._repr_mimebundle_() or ({}, {})
        publish(data | {"text/plain": f"{self!r}\n{RUN_THE_CELL}"}, metadata)
        publish({"text/html": EPILOGUE})
