#!/usr/bin/env python3
"""Write internal/values/cldr.json.gz from Unicode CLDR and the time zone database.

Usage: scripts/cldr.py [DIR]

DIR holds the unpacked npm packages named in PACKAGES. Without it, npm fetches them.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

VERSION = "48.2.0"
PACKAGES = ["cldr-core", "cldr-numbers-full", "cldr-dates-full"]
OUT = Path(__file__).resolve().parent.parent / "internal" / "values"
# Full zone names are many, so they are kept for these locales only.
ZONE_LOCALES = ["en", "zh", "zh-Hant", "ja", "ko", "de", "fr", "es", "pt", "ru"]
LAST_YEAR = 2026

Table = dict[str, dict[int, set[str]]]


def fold(text: str) -> str:
    """Give a name the form that fold in text.go gives a page's text."""
    text = unicodedata.normalize("NFC", text).replace("\u2019", "'")
    text = "".join(
        unicodedata.normalize("NFKC", c) if "\uff00" <= c <= "\uffef" else c for c in text if unicodedata.category(c) != "Cf"
    )
    return " ".join(text.split())


def lower(text: str) -> str:
    return fold(text).replace("\u0130", "i").lower()


class CLDR:
    def __init__(self, root: Path) -> None:
        self.root = root
        levels = self.load("cldr-core/coverageLevels.json")["effectiveCoverageLevels"]
        present = {p.name for p in (root / "cldr-numbers-full/main").iterdir()}
        self.locales = sorted(present & levels.keys())
        self.modern = [name for name in self.locales if levels[name] == "modern"]
        self.likely = self.supplemental("likelySubtags")["likelySubtags"]

    def load(self, path: str) -> dict:
        return json.loads((self.root / path).read_text(encoding="utf-8"))

    def supplemental(self, name: str) -> dict:
        return self.load(f"cldr-core/supplemental/{name}.json")["supplemental"]

    def main(self, package: str, locale: str, name: str) -> dict:
        return self.load(f"cldr-{package}-full/main/{locale}/{name}.json")["main"][locale]

    def numbers(self, locale: str) -> dict:
        return self.main("numbers", locale, "numbers")["numbers"]

    def calendar(self, locale: str) -> dict:
        return self.main("dates", locale, "ca-gregorian")["dates"]["calendars"]["gregorian"]

    def decimal(self, locale: str) -> str:
        return self.numbers(locale)["symbols-numberSystem-latn"]["decimal"]

    def region(self, locale: str) -> str:
        last = locale.split("-")[-1]
        if last.isupper():
            return last
        return self.likely.get(locale, "").split("-")[-1]


def language(locale: str) -> str:
    return locale.split("-")[0]


def meanings(table: Table) -> dict:
    """Turn {name: {value: languages}} into {name: [{v, l}]}."""
    return {
        name: [{"v": value, "l": sorted(langs)} for value, langs in sorted(values.items())] for name, values in table.items()
    }


def new_table() -> Table:
    return defaultdict(lambda: defaultdict(set))


def date_orders(cldr: CLDR) -> dict:
    orders = {}
    for locale in cldr.locales:
        pattern = cldr.calendar(locale)["dateFormats"]["short"]
        if isinstance(pattern, dict):
            pattern = pattern["_value"]
        fields = re.findall("[dMy]", re.sub("'[^']*'", "", pattern))
        orders[locale] = "".join(dict.fromkeys(fields)).lower()
    return orders


def currencies(cldr: CLDR) -> dict:
    data = cldr.supplemental("currencyData")["currencyData"]
    in_use = {
        region: [
            code for entry in entries for code, span in entry.items() if "_to" not in span and span.get("_tender") != "false"
        ]
        for region, entries in data["region"].items()
    }
    marks = defaultdict(set)  # the decimal marks of the countries that use a currency
    codes = defaultdict(set)  # by symbol or name
    for locale in cldr.modern:
        region = cldr.region(locale)
        main_language = language(cldr.likely.get(f"und-{region}", "en"))
        names = cldr.main("numbers", locale, "currencies")["numbers"]["currencies"]
        for code in in_use.get(region, []):
            if language(locale) == main_language:
                marks[code].add(cldr.decimal(locale))
            for key, name in names.get(code, {}).items():
                if key.startswith("symbol"):
                    codes[fold(name).rstrip(".")].add(code)
                elif key.startswith("displayName") and language(locale) == main_language:
                    for word in lower(name).split():
                        if len(word) > 2 or not word.isascii():
                            codes[word].add(code)
    english = cldr.main("numbers", "en", "currencies")["numbers"]["currencies"]
    for code in {code for used in in_use.values() for code in used}:
        codes[code] = {code}
        if narrow := english.get(code, {}).get("symbol-alt-narrow"):
            codes[fold(narrow).rstrip(".")].add(code)
    # Many countries share these two signs, but one of them is meant far more often.
    codes["$"], codes["£"] = {"USD"}, {"GBP"}
    marks["USD"] = {"."}

    def digits(code: str) -> int:
        fractions = data["fractions"].get(code, data["fractions"]["DEFAULT"])
        return int(fractions["_digits"])

    return {
        name: {
            "digits": sorted({digits(code) for code in found}),
            "marks": "".join(sorted({mark for code in found for mark in marks[code] or "."})),
        }
        for name, found in codes.items()
        if name
    }


def multipliers(cldr: CLDR) -> dict:
    table = new_table()
    for locale in cldr.modern:
        formats = cldr.numbers(locale)["decimalFormats-numberSystem-latn"]
        for length in ("long", "short"):
            for key, pattern in formats[length]["decimalFormat"].items():
                pattern = pattern.split(";")[0]
                word = lower(re.sub("[0']", "", pattern)).replace(".", "")
                if word and "0" in pattern:
                    zeros = len(key.split("-")[0]) - pattern.count("0")
                    table[word][zeros].add(language(locale))
    return meanings(table)


def months(cldr: CLDR) -> dict:
    table = new_table()
    for locale in cldr.modern:
        for context in cldr.calendar(locale)["months"].values():
            for width in ("wide", "abbreviated"):
                for number, name in context[width].items():
                    word = re.split("[ ']", lower(name).replace(".", ""))[-1]
                    if len(word) > 1 and not re.search(r"\d", name):
                        table[word][int(number)].add(language(locale))
    return meanings(table)


def day_periods(cldr: CLDR) -> dict:
    """A period's value is 100 times its first hour, plus the hour at which it ends."""
    rules = cldr.supplemental("dayPeriods")["dayPeriodRuleSet"]
    table = new_table()
    for locale in cldr.modern:
        spans = {"am": 12, "pm": 1224}
        for key, rule in rules.get(locale, rules.get(language(locale), {})).items():
            start = rule.get("_from", rule.get("_at"))
            end = rule.get("_before", rule.get("_at"))
            spans[key] = int(start[:2]) * 100 + int(end[:2])
        for context in cldr.calendar(locale)["dayPeriods"].values():
            for width in ("wide", "abbreviated"):
                for key, name in context[width].items():
                    word = lower(name).replace(".", "")
                    if (span := spans.get(key.split("-")[0])) is not None:
                        table[word][span].add(language(locale))
    return meanings(table)


def zone_facts(zone_id: str) -> dict:
    """Return {kind: (abbreviation, minutes east, first year of that offset)}."""
    try:
        zone = ZoneInfo(zone_id)
    except ZoneInfoNotFoundError:
        return {}

    def seasons(year: int) -> list:
        days = [datetime(year, month, 15, tzinfo=zone) for month in (1, 7)]
        return sorted((int(day.utcoffset().total_seconds() // 60), day.tzname()) for day in days)

    winter, summer = seasons(LAST_YEAR)

    def since(same: Callable[[list], bool]) -> int:
        year = LAST_YEAR
        while year > 1900 and same(seasons(year - 1)):
            year -= 1
        return year

    facts = {"standard": (winter[1], winter[0], since(lambda s: s[0][0] == winter[0]))}
    if summer[0] != winter[0]:
        facts["daylight"] = (summer[1], summer[0], facts["standard"][2])
    else:
        facts["generic"] = (winter[1], winter[0], since(lambda s: s[0][0] == s[1][0] == winter[0]))
    return facts


def zones(cldr: CLDR) -> dict:
    """A name gives [minutes east, first year], or [] if it has no one offset."""
    offsets = defaultdict(set)

    def add(name: str, fact: tuple | None) -> None:
        offsets[name].add(fact[1:] if fact else None)

    facts, generic = {}, {}
    for entry in cldr.supplemental("metaZones")["metaZones"]["metazones"]:
        if entry["mapZone"]["_territory"] == "001":
            found = facts[entry["mapZone"]["_other"]] = zone_facts(entry["mapZone"]["_type"])
            for kind, fact in found.items():
                if fact[0].isalpha() and kind != "generic":
                    add(fact[0].upper(), fact)
    for locale in cldr.modern:
        names = cldr.main("dates", locale, "timeZoneNames")["dates"]["timeZoneNames"]
        suffix = "时间" if locale == "zh" else "時間"
        for metazone, lengths in names.get("metazone", {}).items():
            known = facts.get(metazone, {})
            for kind, name in lengths.get("short", {}).items():
                if name.isalpha() and name.isupper() and kind == "generic":
                    generic[name] = known.get(kind)
                elif name.isalpha() and name.isupper() and kind in known:
                    add(name, known[kind])
            if locale not in ZONE_LOCALES:
                continue
            for kind, name in lengths.get("long", {}).items():
                add(lower(name), known.get(kind))
                usual = re.sub("(标准时间|標準時間|標準時)$", suffix, name)
                if usual != name:
                    add(lower(usual), known.get("generic"))
        if language(locale) in ("zh", "ja") and locale in ZONE_LOCALES:
            for area, cities in names["zone"].items():
                for city, entry in cities.items():
                    if "exemplarCity" in entry:
                        name = lower(entry["exemplarCity"]) + suffix
                        if name not in offsets:
                            add(name, zone_facts(f"{area}/{city}").get("generic"))
    for zone_id in available_timezones():  # a city in parentheses, as in "10:30 (London)"
        if "/" in zone_id and not zone_id.startswith(("Etc/", "posix/", "right/")):
            add(lower(zone_id.split("/")[-1].replace("_", " ")) + ")", None)
    for name, fact in generic.items():
        if name not in offsets:  # "CET" names both a zone and its winter time
            add(name, fact)
    return {
        name: list(min(found)) if None not in found and len({f[0] for f in found}) == 1 else []
        for name, found in offsets.items()
    }


def fetch(root: Path) -> None:
    for package in PACKAGES:
        subprocess.run(["npm", "pack", "--silent", f"{package}@{VERSION}"], cwd=root, check=True)
        with tarfile.open(root / f"{package}-{VERSION}.tgz") as archive:
            archive.extractall(root, filter="data")
        (root / "package").rename(root / package)


def write(root: Path) -> None:
    cldr = CLDR(root)
    tables = {
        "orders": date_orders(cldr),
        "currencies": currencies(cldr),
        "multipliers": multipliers(cldr),
        "months": months(cldr),
        "periods": day_periods(cldr),
        "zones": zones(cldr),
    }
    text = json.dumps(tables, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    (OUT / "cldr.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    shutil.copy(root / "cldr-core/LICENSE", OUT / "LICENSE-CLDR")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            fetch(Path(scratch))
            write(Path(scratch))
