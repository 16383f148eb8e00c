"""What a reader saw besides rows. It travels through the lake's storage, and so only as data."""

from pydantic import BaseModel, Field

from assay.connectors.contract import Held, Receipt


class Report(BaseModel):
    receipts: dict[str, Receipt] = Field(default_factory=dict)
    held: list[Held] = Field(default_factory=list)
    new_columns: str | None = None
    """The wider schema, as JSON."""
    erased: int = 0
    error: tuple[str, str] | None = None
    """The message and the hint."""
