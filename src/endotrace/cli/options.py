"""Options that several commands share."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from endotrace.data.views import normal_view

if TYPE_CHECKING:
    from endotrace.io.row import Row

ViewOption = Annotated[
    str, typer.Option(metavar="NAME", help="The view of clips that state none, such as 4CH.")
]
PortOption = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="The page's port; 0 takes a free one.")
]
NoBrowserOption = Annotated[
    bool, typer.Option("--no-browser", help="Only print the page's address.")
]


def with_view(rows: "list[Row]", view: str) -> "list[Row]":
    return [replace(row, view=row.view or normal_view(view)) for row in rows]
