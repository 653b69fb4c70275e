"""The keys under which a run's record holds the fingerprints of its inputs."""

from typing import NamedTuple
from urllib.parse import unquote

from warehouse.schema.analysis import Read


class InputKey(NamedTuple):
    view: str  # or `list`, `dataset` or `failure`, for an upstream result that is followed but not read
    subject: str = ""  # the trait, attribute or dataset
    name: str = ""  # the result's name, unless it is the default

    @classmethod
    def of(cls, read: Read) -> "InputKey":
        name = "" if read.name in (None, "default") else read.name
        return cls(read.view, read.trait or read.attribute or read.dataset or "", name or "")

    @classmethod
    def decode(cls, text: str) -> "InputKey":
        return cls(*map(unquote, text.split("/")))

    def encode(self) -> str:
        """Return the stored form, such as "blups/yield/paper"."""
        return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in self).rstrip("/")

    def describe(self) -> str:
        subject = f" of {self.subject}" if self.subject else ""
        name = f" ({self.name})" if self.name else ""
        return FOLLOWED.get(self.view, "").format(self.subject) or f"{self.view}{subject}{name}"


FOLLOWED = {"list": "the list {}", "dataset": "the dataset {}", "failure": "the data on which {} failed"}
