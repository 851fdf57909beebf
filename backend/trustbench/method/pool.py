"""Only like is ranked with like."""

from dataclasses import dataclass
from functools import cache

from trustbench.catalog import Subject
from trustbench.method.vocabulary import Profile, Transport

# From the least overhead to the most, which is also the order in which a board tries them.
_TRANSPORT_LABELS = {
    Transport.DEVICE: "direct device",
    Transport.RESOURCE_MANAGER: "resource manager",
    Transport.TBS: "Windows TBS",
    Transport.SOCKET: "socket",
}


@dataclass(frozen=True, slots=True)
class Pool:
    quick: bool = False
    transport: Transport | None = None
    passthrough: bool = False

    @staticmethod
    @cache
    def of(
        subject: Subject, profile: Profile, transport: Transport | None, passthrough: bool
    ) -> "Pool":
        quick = profile == Profile.QUICK
        return Pool(quick) if subject == Subject.CPU else Pool(quick, transport, passthrough)

    @staticmethod
    def default(subject: Subject, *, software: bool) -> "Pool":
        transport = Transport.SOCKET if software else Transport.DEVICE
        return Pool.of(subject, Profile.STANDARD, transport, False)

    @staticmethod
    @cache
    def from_key(key: str) -> "Pool":
        profile, transport, passthrough = key.split("/")
        return Pool(
            profile == "quick", Transport(transport) if transport else None, bool(passthrough)
        )

    @property
    def key(self) -> str:
        """The stored name, such as `standard/device/`."""
        profile = "quick" if self.quick else "standard"
        return f"{profile}/{self.transport or ''}/{'passthrough' if self.passthrough else ''}"

    @property
    def preference(self) -> tuple[bool, bool, int]:
        """Sorts the pool that says most about the hardware first."""
        transport = list(_TRANSPORT_LABELS).index(self.transport) if self.transport else 0
        return self.quick, self.passthrough, transport

    @property
    def label(self) -> str:
        return ", ".join(self._traits())

    def differences(self, other: "Pool") -> list[str]:
        """What sets this pool apart from the other, in words."""
        theirs = other._traits()
        apart = [trait for trait in self._traits() if trait not in theirs]
        return apart + (["no passthrough"] if other.passthrough and not self.passthrough else [])

    def _traits(self) -> list[str]:
        traits = ["quick profile" if self.quick else "standard profile"]
        if self.transport:
            traits.append(_TRANSPORT_LABELS[self.transport])
        if self.passthrough:
            traits.append("passthrough")
        return traits
