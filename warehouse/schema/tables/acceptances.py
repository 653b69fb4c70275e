"""The suspect values that analysts have declared to be right."""

from __future__ import annotations

import datetime
from typing import Annotated


class Acceptance:
    """One row per acceptance and measurement. It holds only while the measurement has exactly this value."""

    acceptance_id: Annotated[int, "Number of the acceptance."]
    plot_id: Annotated[int, "The plot concerned."]
    trait: Annotated[str, "The trait concerned."]
    unit: Annotated[str, "The plant or subplot concerned."]
    date: Annotated[datetime.date, "The day of the measurement concerned."]
    value: Annotated[float, "The value that was accepted."]
    scope: Annotated[str, "What was accepted, in words."]
    reason: Annotated[str, "The reason given."]
    decided_at: Annotated[datetime.datetime, "When the decision was made, in UTC."]


class Revocation:
    """One row per revoked acceptance."""

    acceptance_id: Annotated[int, "Number of the acceptance."]
    revoked_at: Annotated[datetime.datetime, "When the acceptance was revoked, in UTC."]


TABLES: dict[str, type] = {"acceptances": Acceptance, "revocations": Revocation}
