"""Reads latitudes and longitudes, in decimal degrees or in degrees, minutes and seconds."""

import re

AXES = {"latitude": (90, "N", "S"), "longitude": (180, "E", "W")}
DECIMAL = r"(\d+(?:\.\d*)?|\.\d+)"
SIGNED = re.compile(rf"[-+]?{DECIMAL}(E[-+]\d+)?°?")
PACKED = re.compile(r"(\d{2,3})(\d[\d-]|--)(\d[\d-]|--)")  # MCPD's, with a hyphen for each unknown digit
MARKED = re.compile(rf"{DECIMAL}(?:[°º: ] ?(?:{DECIMAL}(?:['′’: ] ?(?:{DECIMAL}(?:[\"″”]|'')?)?)?)?)?")


def degrees(text: str, axis: str) -> float | None:
    """Return signed decimal degrees, or None if the text is not a valid coordinate on that axis."""
    limit, positive, negative = AXES[axis]
    text = text.upper().replace("−", "-").replace(",", ".")
    if SIGNED.fullmatch(text):
        value = float(text.removesuffix("°"))
        return value if abs(value) <= limit else None
    sides = f"[{positive}{negative}]"
    if not (sided := re.fullmatch(f"(?P<before>{sides}|-)? ?(?P<body>.+?) ?(?P<after>{sides})?", text)):
        return None
    side, body = sided["before"] or sided["after"], sided["body"]
    parts = (side and PACKED.fullmatch(body)) or MARKED.fullmatch(body)
    if not parts or (sided["before"] and sided["after"]):
        return None
    whole, minutes, seconds = (float((part or "0").replace("-", "0")) for part in parts.groups())
    value = whole + minutes / 60 + seconds / 3600
    if minutes >= 60 or seconds > 60 or value > limit:  # genebanks round 59.6 seconds to 60
        return None
    return -value if side in (negative, "-") else value
