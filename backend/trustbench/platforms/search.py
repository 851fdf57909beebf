"""Finds platforms by whatever people call their machine."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from trustbench.platforms.clouds import Instance, instance_named
from trustbench.platforms.known import known_platforms
from trustbench.platforms.phrases import mentions, plain
from trustbench.platforms.products import Product, all_products, products_named
from trustbench.platforms.tables import Row, read_table
from trustbench.platforms.tpm import classify_tpm, tpm_named_in
from trustbench.platforms.values import INFERRED_SUFFIX, Platform, TpmFacts, is_inferred

Listed = Mapping[Platform, Sequence[str]]
"""The platforms that have data, the best known first, each with its firmware versions."""

DISCRETE_NOTE = (
    "The processor does not decide the TPM: a board may use a discrete chip instead. "
    "trustbench-agent doctor names the one that you have."
)
SERVER_NOTE = (
    "A server's TPM is usually a discrete chip on its board, so search for that chip too. "
    "trustbench-agent doctor names it."
)
RETAIL_NOTE = (
    "Retail numbers mislead: Ryzen 5000 covers Zen 2 and Zen 3, and Ryzen 7000 covers Zen 2 to "
    "Zen 4. A run is placed by what its processor reports."
)
ENGINE_NOTE = (
    "Retail numbers mislead: PTT runs on the chipset's engine, so one processor can have another "
    "version on another board. A run is placed by the version that it reports."
)
INFERRED_NOTE = (
    "An inferred generation was worked out from the laptop's model name, because those runs "
    "record no processor."
)
_ENGINE_VERSION = re.compile(
    r"\b(?:(?P<me>(?:cs)?me)|ptt)(?![a-z])[a-z ]*?(?P<version>\d+(?:\.\d+){0,3})\b"
)
_FILLER = {"tpm", "chip", "cpu", "processor", "series", "my", "the", "firmware", "version"}


class _Alias(Row):
    family: str
    called: tuple[str, ...]


@dataclass(frozen=True)
class Found:
    """Best match first. It may hold known platforms that have no data yet."""

    platforms: list[Platform] = field(default_factory=list)
    # What the query was taken to mean, where that is more than its words.
    understood: str | None = None
    notes: list[str] = field(default_factory=list)


def find(query: str, listed: Listed) -> Found:
    words = plain(query)
    by_words = _by_words(query, listed)
    # A bare number is sooner part of a chip's name or a version than a processor's model.
    found = Found() if by_words and words.isdigit() else _by_meaning(query, words, listed)
    if found.platforms:
        # Loose matches are noise by now: "Zen 3" has both its words in "fTPM 3.x, Ryzen 2000".
        by_words = [
            each for each in by_words if each in listed and mentions(plain(each.name), query)
        ]
    platforms = list({each.id: each for each in (*found.platforms, *by_words)}.values())
    inferred = any(is_inferred(platform.id) for platform in platforms)
    return Found(platforms, found.understood, found.notes + [INFERRED_NOTE] * inferred)


def _by_meaning(query: str, words: str, listed: Listed) -> Found:
    if chip := tpm_named_in(query):
        # A word that is true only of others, as in "fTPM SLB9670", rules the chip out.
        others = (_having([word], listed) for word in _telling(words) if word.isalpha())
        return Found([chip] if all(chip in each or not each for each in others) else [])
    instance = instance_named(query)
    if instance and instance.type:
        return _of_instance(instance, listed)
    if engine := _engine_named(words):
        return Found(_with_data(engine, listed))
    if products := products_named(words):
        return _of_products(products, listed)
    if generation := _generation_named(words, listed):
        return generation
    if instance:
        return _of_instance(instance, listed)
    return _of_family(words, listed)


def _of_products(products: list[Product], listed: Listed) -> Found:
    tpms = list(dict.fromkeys(tpm for product in products for tpm in product.tpms))
    platforms = [each for tpm in tpms for each in _with_data(tpm, listed)]
    for product in products:
        # Some figures were published under a retail series, such as Ryzen 2000.
        platforms += [each for each in listed if each.generation in product.called]
    for product in products:
        platforms += _processors(product, listed) or ([] if product.tpms else [product.bare_metal])

    by_generation: dict[str, list[str]] = {}
    for product in products:
        by_generation.setdefault(_described(product), []).append(product.name)
    readings = [f"{_either(names)} ({what})" for what, names in by_generation.items()]
    vendors = {tpm.vendor for tpm in tpms}
    notes = [RETAIL_NOTE] * ("AMD" in vendors) + [ENGINE_NOTE] * ("Intel" in vendors)
    return Found(
        platforms,
        f"That is {', or '.join(readings)}.",
        [*notes, DISCRETE_NOTE if tpms else SERVER_NOTE],
    )


def _described(product: Product) -> str:
    if product.bare_metal.vendor == "AMD":
        return product.bare_metal.generation or ""
    engines = " or ".join(tpm.generation or "" for tpm in product.tpms)
    return f"PTT on {engines}" if engines else "for servers"


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _processors(product: Product, listed: Listed) -> list[Platform]:
    return [each for each in (product.bare_metal, product.virtual) if each in listed]


def _with_data(tpm: Platform, listed: Listed) -> list[Platform]:
    """Its generation's platforms that have data, inferred ones last, or else itself."""
    same = [p for p in listed if (p.family, p.generation) == (tpm.family, tpm.generation)]
    return sorted(same, key=lambda each: is_inferred(each.id)) or [tpm]


def _engine_named(words: str) -> Platform | None:
    found = _ENGINE_VERSION.search(words)
    if not found:
        return None
    version = found["version"]
    # "ME 11" is most often the branch of ordinary PCs.
    for text in (version, f"{version}.0"):
        facts = (
            TpmFacts("INTC", me_version=text) if found["me"] else TpmFacts("INTC", firmware=text)
        )
        platform = classify_tpm(facts).platform
        if platform.id in known_platforms():
            return platform
    return None


def _generation_named(words: str, listed: Listed) -> Found | None:
    """A processor's generation by its own name, such as Zen 3."""
    processors = [each for each in known_platforms().values() if each.kind == "cpu"]
    names = {re.sub(r"/Zen\+", " 1", each.generation or ""): each.generation for each in processors}
    named = [name for name in names if mentions(words, name)]
    if not named:
        return None
    generation = names[max(named, key=len)]
    own = [each for each in processors if each.generation == generation]
    tpms = [p for p in known_platforms().values() if (p.kind, p.generation) == ("tpm", generation)]
    platforms = [each for tpm in tpms for each in _with_data(tpm, listed)]
    platforms += [each for each in own if each in listed] or ([] if tpms else own[:1])
    return Found(platforms, notes=[RETAIL_NOTE, DISCRETE_NOTE] if tpms else [])


def _of_instance(instance: Instance, listed: Listed) -> Found:
    cloud, processor = instance.cloud, instance.processor
    vtpm = known_platforms()[cloud.vtpm]
    machines = [each for each in listed if (each.kind, each.vendor) == ("cpu", cloud.name)]
    if not instance.type:
        return Found([vtpm, *machines], f"Virtual machines on {cloud.name} get the {vtpm.name}.")

    types = {each: instance_named(each.name) for each in machines}
    exact = [p for p, own in types.items() if own and _bare(own.type) == _bare(instance.type)]
    alike = [p for p, own in types.items() if own and _sizeless(own) == _sizeless(instance)]
    virtual = [product.virtual for product in all_products() if product.name == processor]
    same_processor = [
        each for each in listed if each in virtual or (processor and each.generation == processor)
    ]
    runs_on = f", usually on {processor}" if processor else ""
    return Found(
        [*exact, vtpm, *alike, *same_processor],
        f"That is an instance type of {cloud.name}{runs_on}, and its TPM is the {vtpm.name}.",
        ["A cloud machine has a TPM only where its image and settings turn one on."],
    )


def _bare(instance_type: str | None) -> str:
    return re.sub(r"standard_|_", "", instance_type or "")


def _sizeless(instance: Instance) -> str:
    """Azure writes the size inside the series, as in D4s_v5."""
    series = _bare(instance.series)
    return re.sub(r"(?<!v)\d+", "", series) if instance.cloud.name == "Azure" else series


def _of_family(words: str, listed: Listed) -> Found:
    if mentions(words, "EPYC") or mentions(words, "Xeon"):
        vendor = "AMD" if mentions(words, "EPYC") else "Intel"
        servers = [p for p in all_products() if not p.tpms and p.bare_metal.vendor == vendor]
        return Found(_of_products(servers[::-1], listed).platforms, notes=[SERVER_NOTE])
    for alias in _aliases():
        if any(mentions(words, name) for name in alias.called):
            members = [
                p for p in (*listed, *known_platforms().values()) if p.family == alias.family
            ]
            is_firmware = members[0].class_ == "firmware"
            return Found(
                members,
                f"That points to the whole {alias.family} family.",
                [DISCRETE_NOTE] * is_firmware,
            )
    return Found()


def _by_words(query: str, listed: Listed) -> list[Platform]:
    """Those that have every word in their name, vendor, class or a firmware."""
    wanted = query.casefold().split()
    found = _having(wanted, listed)
    if not found and (telling := _telling(plain(query))):
        found = _having(telling, listed)
    return sorted(found, key=lambda p: (p not in listed, not mentions(plain(p.name), query)))


def _telling(words: str) -> list[str]:
    return [word for word in words.split() if word not in _FILLER]


def _having(wanted: Iterable[str], listed: Listed) -> list[Platform]:
    def fits(platform: Platform) -> bool:
        names = (platform.id, platform.name, platform.vendor, platform.class_)
        text = " ".join((*names, *listed.get(platform, ()))).casefold()
        return all(word in text for word in wanted)

    found = list(filter(fits, listed))
    # Unmeasured processors are too many to offer for a word as wide as "Intel".
    ids = {each.id.removesuffix(INFERRED_SUFFIX) for each in listed}
    unmeasured = (p for p in known_platforms().values() if p.id not in ids and fits(p))
    unmeasured = (p for p in unmeasured if not p.id.endswith("-unknown"))
    return found + [p for p in unmeasured if p.kind == "tpm" or not found]


@cache
def _aliases() -> tuple[_Alias, ...]:
    return read_table("names", "alias", _Alias)
